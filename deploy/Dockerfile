# The controller's image, and the base of agents' images, to which you add what your tests need.
#   scripts/package && docker build -f deploy/Dockerfile -t muster dist
FROM debian:12-slim

COPY muster_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libpq5 /tmp/muster_*.deb \
    && rm -rf /tmp/muster_*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home muster \
    && install -d -o muster -g muster -m 700 /data

# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/muster
EXPOSE 6901

# No ENTRYPOINT, since pools give the whole command.
CMD ["muster", "controller", "--data", "/data"]

# shellcheck shell=bash
# Sourced from the repository's root.

# Makes FOLDER, with the licences of what every build has inside it and of the Debian packages that follow.
copy_licences() {
  local licences=$1 part
  mkdir "$licences"
  for part in libboost1.81-dev libprotozero-dev libfmt-dev libspdlog-dev nlohmann-json3-dev libcli11-dev \
    libtomlplusplus-dev libnghttp2-dev libbrotli-dev "${@:2}"; do
    cp "/usr/share/doc/$part/copyright" "$licences/${part%-dev}.txt"
  done
  for part in preact uplot; do cp "web/node_modules/$part/LICENSE" "$licences/$part.txt"; done
  # Debian's files refer to these for their full text.
  cp /usr/share/common-licenses/{Apache-2.0,BSD,GPL-3} "$licences"
}

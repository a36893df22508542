# shellcheck shell=bash
# Installs what the other scripts need. Sourced from the repository's root.

tools=${MUSTER_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/muster-tools}

build_packages=(
  g++ cmake ninja-build ccache mold pkg-config
  libboost1.81-dev libssl-dev libsqlite3-dev libzstd-dev libxml2-dev libpcre2-dev libprotozero-dev
  libfmt-dev libspdlog-dev nlohmann-json3-dev libcli11-dev libtomlplusplus-dev
  libnghttp2-dev libbrotli-dev zlib1g-dev libpq-dev libicu-dev liblzma-dev
  libgtest-dev librapidcheck-dev
)
test_packages=(
  git googletest libgmock-dev util-linux procps iproute2
  nginx-light openssl curl postgresql
  python3-pytest python3-pytest-xdist python3-lxml python3-psutil python3-yaml python3-jsonschema
  python3-pytest-cov python3-venv python3-networkx python3-toolz
  catch2 doctest-dev dpkg-dev nodejs mono-devel
  gdb ffmpeg xvfb x11-xserver-utils chromium systemd python3-coverage
  man-db zsh fish protobuf-compiler
)
lint_packages=(clang-format-19 clang-tidy-19 shellcheck)

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local missing=() package sudo=() had_nginx=false had_postgresql=false
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || sudo=(sudo)
  [[ ! -e /usr/sbin/nginx ]] || had_nginx=true
  [[ ! -e /usr/lib/postgresql ]] || had_postgresql=true
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
  # The tests start servers of their own, so the services that a new installation brings are not wanted.
  if ! $had_nginx && [[ -e /usr/sbin/nginx && -d /run/systemd/system ]]; then
    "${sudo[@]}" systemctl disable --now --quiet nginx
  fi
  if ! $had_postgresql && [[ -e /usr/lib/postgresql && -d /run/systemd/system ]]; then
    "${sudo[@]}" systemctl disable --now --quiet postgresql
  fi
}

install_build_packages() {
  install_packages "${build_packages[@]}"
  command -v npm >/dev/null || install_packages nodejs npm
}

install_test_packages() { install_packages "${test_packages[@]}"; }
install_lint_packages() { install_packages "${lint_packages[@]}"; }

# Installs conda-forge packages that Debian lacks in $tools/NAME. Outside CI a machine without micromamba goes without.
install_from_conda_forge() {
  local name=$1
  shift
  [[ $(cat "$tools/$name/.installed" 2>/dev/null) != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Skipping what needs $*: install micromamba (https://mamba.readthedocs.io) to get it." >&2
    [[ -z ${CI:-} ]]
    return
  fi
  micromamba create -y -q -p "$tools/$name" -c conda-forge "$@" >&2
  echo "$*" >"$tools/$name/.installed"
}

# Debian has pytest 7.
install_newer_pytests() {
  install_from_conda_forge pytest8 'pytest=8' pytest-xdist pytest-cov pytest-rerunfailures
  install_from_conda_forge pytest9 'python=3.12' 'pytest=9' pytest-xdist pytest-cov
}

# Unpacks a Debian source package in $tools/source/NAME, from the machine's own mirror, without changing apt's settings.
fetch_debian_source() {
  local folder=$tools/source/$1 apt=$tools/source/apt codename
  [[ ! -d $folder ]] && command -v apt-get >/dev/null || return 0
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mkdir -p "$apt/lists/partial"
  # shellcheck disable=SC2016 # These are apt's variables.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' "Codename: $codename" |
    sort -u >"$apt/sources.list"
  local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt")
  apt-get "${options[@]}" update >&2
  (cd "$apt" && apt-get "${options[@]}" source --download-only "$1" && dpkg-source -q --no-copy -x "$1"_*.dsc "$folder") >&2
}

# Debian has Catch2 2. cJSON is a real CMake project that builds in seconds.
install_cpp_frameworks() {
  install_from_conda_forge catch2 'catch2>=3.4'
  fetch_debian_source cjson
}

# Debian's Go and Rust are too old. A Rust that the machine has already will do.
install_other_languages() {
  install_from_conda_forge go 'go-nocgo>=1.24'
  command -v cargo >/dev/null || install_from_conda_forge rust 'rust>=1.81'
  install_packages ruby-rspec ruby-rspec-junit-formatter maven default-jdk-headless junit4 libsurefire-java \
    libmaven-compiler-plugin-java libmaven-resources-plugin-java
  install_node_frameworks
}

install_node_frameworks() {
  [[ tests/node/node_modules/.package-lock.json -nt tests/node/package-lock.json ]] ||
    npm --prefix tests/node ci --ignore-scripts --loglevel=error >&2
}

install_nomad() { install_from_conda_forge nomad 'nomad>=1.7'; }

# The tests start these themselves, so the services that a new installation brings are not wanted.
install_other_engines() {
  install_from_conda_forge kubernetes kubernetes-server kubernetes-client etcd docker-compose
  [[ ! -e /usr/sbin/slurmctld ]] || return 0
  local sudo=() services=(slurmctld slurmd)
  [[ -e /usr/sbin/munged ]] || services+=(munge)
  install_packages slurmctld slurmd slurm-client munge
  ((EUID == 0)) || sudo=(sudo)
  [[ ! -d /run/systemd/system ]] || "${sudo[@]}" systemctl disable --now --quiet "${services[@]}"
}

# What the collectors of stacks and coverage call.
install_diagnostic_tools() {
  install_from_conda_forge py-spy py-spy
  command -v dotnet >/dev/null || return 0
  [[ -x $tools/dotnet/dotnet-stack ]] || dotnet tool install --tool-path "$tools/dotnet" dotnet-stack --version 10.0.750501 >&2
  [[ -x $tools/dotnet/coverlet ]] || dotnet tool install --tool-path "$tools/dotnet" coverlet.console --version 3.1.2 >&2
}

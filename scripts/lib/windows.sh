# shellcheck shell=bash disable=SC2154 # setup.sh sets $tools.
# Installs what building for Windows needs, and what testing under wine does. Sourced after setup.sh.

install_for_windows() {
  if ! command -v micromamba >/dev/null; then
    echo "Windows' libraries come from conda-forge: install micromamba (https://mamba.readthedocs.io)." >&2
    return 1
  fi
  CONDA_OVERRIDE_WIN=10 install_from_conda_forge "windows/$1" --platform win-64 "${@:2}"
}

install_windows_libraries() {
  install_packages g++-mingw-w64-x86-64-posix dpkg-dev
  install_for_windows libraries 'openssl=3' 'libxml2=2.13' libsqlite pcre2 zlib zstd
  fetch_debian_source fmtlib
  fetch_debian_source nghttp2
  fetch_debian_source brotli
}

install_wine() { install_packages wine wine64 util-linux iproute2; }

install_windows_test_tools() {
  install_wine
  install_for_windows python 'python=3.12' 'pytest=8'
  install_for_windows dotnet 'dotnet-runtime=10'
  install_for_windows powershell 'powershell=7.5'
}

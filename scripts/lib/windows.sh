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

# Unpacks Debian's 32-bit wine in $tools/windows/wine32. Installing it would add an architecture to the machine, and
# upgrade every library that has a twin there.
fetch_32_bit_wine() {
  local folder=$tools/windows/wine32 version package
  version=$(dpkg-query -W -f='${Version}' wine64)
  [[ $(cat "$folder/.installed" 2>/dev/null) != "$version" ]] || return 0
  rm -rf "$folder"
  mkdir -p "$folder/apt/lists/partial" "$folder/usr/lib"
  ln -s usr/lib "$folder/lib"
  local options=(-qq -o APT::Architectures::=i386 -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt")
  apt-get "${options[@]}" update >&2
  (cd "$folder/apt" && apt-get "${options[@]}" download {wine32,libwine}":i386=$version" {libc6,libgcc-s1}:i386) >&2
  for package in "$folder"/apt/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$folder"
  done
  rm -r "$folder/apt"
  # The package's installation script would have made this.
  cp /usr/lib/x86_64-linux-gnu/wine/i386-windows/zlib1.dll "$folder/usr/lib/i386-linux-gnu/wine/i386-windows"
  echo "$version" >"$folder/.installed"
}

install_windows_test_tools() {
  install_wine
  fetch_32_bit_wine
  install_for_windows python 'python=3.12' 'pytest=8'
  install_for_windows dotnet 'dotnet-sdk=10'
  install_for_windows powershell 'powershell=7.5'
}

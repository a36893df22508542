# shellcheck shell=bash disable=SC2154 # setup.sh sets $tools.
# Sourced from the repository's root, after setup.sh and licences.sh.

copy_windows_licences() {
  local licences=$1 part package
  copy_licences "$licences" g++-mingw-w64-x86-64-posix mingw-w64-common
  # Named with their versions, so that the source of each DLL can be found. SQLite is in the public domain.
  for part in openssl libxml2 libiconv libzlib zstd; do
    package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$tools/windows/libraries/conda-meta/$part"-[0-9]*.json)
    cat "$package"/info/licenses/* >"$licences/$(basename "$package").txt"
  done
  cp /usr/share/doc/libpcre2-dev/copyright "$licences/pcre2.txt" # conda-forge's file only points to the text.
}

# Writes OUTPUT_FOLDER/muster-VERSION-windows-x86_64.zip. The Visual C++ runtime, which conda-forge's DLLs need, is
# left out, since its licence does not allow passing it on.
package_windows() (
  output=$(realpath -m "$1")
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  install_packages zip
  scripts/build windows
  name=muster-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' build/windows/CMakeCache.txt)-windows-x86_64
  mkdir -p "$stage/$name" "$output"
  cp -r build/windows/{muster.exe,*.dll} README.md CHANGELOG.md LICENSE docs "$stage/$name"
  copy_windows_licences "$stage/$name/licences"
  rm -f "$output/$name.zip"
  (cd "$stage" && zip -qr "$output/$name.zip" "$name")
  echo "Wrote $1/$name.zip"
)

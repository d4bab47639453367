#!/bin/sh
# Unpack Debian packages, and whatever they need that this machine lacks, under .tools.
# Nothing is installed and root is not needed: apt works on package lists of our own.
# Usage: tools/unpack.sh PACKAGE...
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
root="$tools/root"
command -v apt-get >/dev/null || { echo "This needs Debian or Raspberry Pi OS. Elsewhere, install: $*" >&2; exit 1; }

echo "Fetching from Debian into $tools (unpacked only; nothing is installed or started): $*"
rm -rf "$tools/apt"
mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial" "$tools/apt/debs" "$tools/bin" "$root"
cat >"$tools/apt/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::State::Lists "$tools/apt/lists";
Dir::Cache "$tools/apt";
Debug::NoLocking "true";
APT::Sandbox::User "$(id -un)";
APT::Install-Recommends "false";
END
apt() { LC_ALL=C apt-get -qq -c "$tools/apt/apt.conf" "$@"; }

apt update || echo "Some package lists did not arrive; going on with the rest." >&2
plan=$(apt --simulate install "$@")
missing=$(echo "$plan" | awk '$1 == "Inst" && $3 !~ /^\[/ { print $2 }')
# shellcheck disable=SC2086  # one word a package
[ -z "$missing" ] || (cd "$tools/apt/debs" && apt download $missing && for deb in *.deb; do dpkg -x "$deb" "$root"; done)
rm -rf "$tools/apt"

# Absolute links and linker scripts name the places where the files would have been installed.
find "$root" -type l -lname '/*' | while read -r link; do
    [ ! -e "$root$(readlink "$link")" ] || ln -sfn "$root$(readlink "$link")" "$link"
done
for script in "$root"/usr/lib/*/libc.so "$root"/usr/lib/*/libm.so; do
    [ -L "$script" ] || [ ! -f "$script" ] || sed -i -E 's#/usr/lib/[^/ ]+/([^/ ]+\.a)#\1#g' "$script"
done

# A launcher for each program, so that only these programs see the unpacked libraries.
triplet=$(basename "$(dirname "$(ldd /bin/sh | awk '$1 ~ /^libc\.so/ { print $3 }')")")
libraries="$root/usr/lib/$triplet:$root/lib/$triplet:$root/usr/lib/$triplet/systemd:$root/usr/lib/$triplet/pulseaudio"
for program in "$root"/bin/* "$root"/usr/bin/* "$root"/usr/sbin/*; do
    [ -x "$program" ] && [ -f "$program" ] || continue
    launcher="$tools/bin/$(basename "$program")"
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$program" >"$launcher"
    chmod +x "$launcher"
done

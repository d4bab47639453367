#!/bin/sh
# Install or upgrade the service. Settings and state are never changed unasked, and a failure leaves the old version.
set -eu
[ "$(id -u)" = 0 ] || { echo "Run this as root: sudo make install" >&2; exit 1; }
project="$(cd "$(dirname "$0")/.." && pwd)"
settings=/etc/edged/config.yaml
umask 022

missing=
python3 -c 'import ensurepip' 2>/dev/null || missing=python3-venv
headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null) || headers=
echo '#include <Python.h>' | gcc -I"$headers/" -E - >/dev/null 2>&1 || missing="$missing gcc libc6-dev python3-dev"
if [ -n "$missing" ]; then
    echo "Installing from Debian: $missing"
    apt-get -qq update
    # shellcheck disable=SC2086
    apt-get -qq install --no-install-recommends $missing
fi
getent passwd edged >/dev/null ||
    useradd --system --user-group --groups dialout --home-dir /var/lib/edged --shell /usr/sbin/nologin edged

# Each version gets its own environment, since one cannot be moved once it is made.
mkdir -p /opt/edged
fresh=$(mktemp -d /opt/edged/version.XXXXXX)
trap 'rm -rf "$fresh"' EXIT
chmod 755 "$fresh"
echo "Installing edged and its libraries in $fresh"
"$project/tools/venv.sh" "$fresh"
# From a copy, since the build would leave root's files in the project's folder.
mkdir "$fresh/source"
tar -C "$project" --exclude='*.so' -c LICENSE README.md config.example.yaml edged firmware_bridge grafana pyproject.toml setup.py |
    tar -C "$fresh/source" -x
"$fresh/bin/pip" install --quiet --prefer-binary "$fresh/source"
rm -r "$fresh/source"
"$project/tools/is_compiled.sh" "$fresh"

install -d -m 750 -o edged -g edged /var/lib/edged
install -d -m 2750 -g edged /etc/edged
if [ -e $settings ]; then
    first_time=no
    "$fresh/bin/python" -I - $settings <<'END'
import pathlib, sys
from edged.app.config import read_config, read_unfinished
from edged.base.errors import InputError
try:
    read_unfinished(path := pathlib.Path(sys.argv[1])) or read_config(path)
except InputError as error:
    sys.exit(f"{error}\nThe installed version stays as it is.")
END
else
    first_time=yes
    # The set-up page adds what is commented out here. The unit takes the right to write away once there are nodes.
    install -m 660 -g edged "$project/config.example.yaml" $settings
    sed -i -E '/^(home|nodes|channels):/,/^$/ s/^./# &/' $settings
    zone=$(readlink /etc/localtime | sed -n 's#.*/zoneinfo/##p')
    [ -z "$zone" ] || sed -i "s#timezone: Europe/London#timezone: $zone#" $settings
fi

[ ! -t 0 ] || "$project/systemd/offer_page.sh" $settings

trap - EXIT
ln -sfn "$fresh" /opt/edged/current
ln -sfn /opt/edged/current/bin/edged /usr/local/bin/edged
install -m 644 "$project/systemd/edged.service" /etc/systemd/system/edged.service
systemctl daemon-reload
systemctl enable --quiet edged
[ $first_time = yes ] || systemctl restart edged
find /opt/edged -maxdepth 1 -name 'version.*' ! -path "$fresh" -exec rm -rf {} +

if [ $first_time = yes ]; then
    cat <<END
Installed. Next, run
  sudo systemctl start edged
and open the page, on port 8230, which walks through the set-up. Or first write the settings by hand:
  sudoedit $settings
  sudo edged check
END
else
    echo "Upgraded and restarted. See: sudo edged status"
fi

#!/bin/sh
# Install or upgrade the service. Settings and state are never changed unasked, and a failure leaves the old version.
set -eu
[ "$(id -u)" = 0 ] || { echo "Run this as root: sudo make install" >&2; exit 1; }
project="$(cd "$(dirname "$0")/.." && pwd)"
settings=/etc/edged/config.yaml
umask 022

if ! python3 -c 'import ensurepip' 2>/dev/null; then
    echo "Installing Debian's python3-venv"
    apt-get -qq update
    apt-get -qq install python3-venv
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
"$fresh/bin/pip" install --quiet --prefer-binary "$project"

install -d -m 750 -o edged -g edged /var/lib/edged
install -d -m 2750 -g edged /etc/edged
if [ -e $settings ]; then
    first_time=no
    "$fresh/bin/python" -I - $settings <<'END'
import pathlib, sys
from edged.config import read_config
from edged.errors import InputError
try:
    read_config(pathlib.Path(sys.argv[1]))
except InputError as error:
    sys.exit(f"{error}\nThe installed version stays as it is.")
END
else
    first_time=yes
    install -m 640 -g edged "$project/config.example.yaml" $settings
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
Installed. Next:
  sudoedit $settings
  sudo edged check
  sudo systemctl start edged
END
else
    echo "Upgraded and restarted. See: sudo edged status"
fi

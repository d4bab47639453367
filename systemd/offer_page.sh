#!/bin/sh
# Offer to set a password and open the page to the home network, since a Pi has no screen of its own.
# Usage: offer_page.sh SETTINGS. The folder's group is the service's, so the service can read what is made in it.
set -eu
settings=$1
secret="$(dirname "$settings")/page.password"
! grep -q '^web:' "$settings" || exit 0

printf 'Open the page to the home network, behind a password? [y/N] '
read -r answer || answer=no
case $answer in [yY]*) ;; *) exit 0 ;; esac

if [ -t 0 ]; then
    trap 'stty echo' EXIT
    trap 'exit 130' INT TERM
    stty -echo
fi
while :; do
    printf 'Password (at least 8 characters): '
    IFS= read -r password || exit 0
    printf '\nOnce more: '
    IFS= read -r again || exit 0
    echo
    if [ "$password" != "$again" ]; then
        echo "They differ."
    elif [ "$(printf %s "$password" | LC_ALL=C.UTF-8 wc -m)" -lt 8 ]; then
        echo "That is too short."
    else
        break
    fi
done

(umask 027 && printf '%s\n' "$password" >"$secret")
printf '\nweb:\n  host: 0.0.0.0\n  password_file: page.password\n' >>"$settings"
echo "The page will be at http://$(uname -n | cut -d. -f1).local:8230"

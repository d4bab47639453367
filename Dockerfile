# The image, and the Home Assistant add-on, which the Supervisor builds from this same file and config.json.
FROM debian:bookworm-slim

# Only the Supervisor gives this.
ARG BUILD_VERSION
ARG ADDON_USER=${BUILD_VERSION:+root}

COPY . /src
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends python3 python3-venv ca-certificates \
    && apt-get install -qq --no-install-recommends gcc libc6-dev python3-dev \
    && python3 -m venv /opt/edged \
    && /opt/edged/bin/pip install --quiet --no-cache-dir --prefer-binary /src \
    && /src/tools/is_compiled.sh /opt/edged \
    && apt-get purge -qq --auto-remove gcc libc6-dev python3-dev \
    && apt-get clean \
    && rm -rf /src /var/lib/apt/lists/*

# With /etc/edged where the settings are, no command needs --config.
RUN useradd --uid 1000 --user-group --groups dialout --home-dir /data --no-create-home edged \
    && install -d -m 750 -o edged -g edged /data \
    && ln -s /opt/edged/bin/edged /usr/local/bin/edged \
    && if [ -n "$ADDON_USER" ]; then ln -s /config /etc/edged; else ln -s /data /etc/edged; fi

# An add-on's folders are root's, so it begins as root, takes them over and then becomes edged.
USER ${ADDON_USER:-edged}
VOLUME /data
EXPOSE 8230
HEALTHCHECK --interval=300s --retries=2 --timeout=30s --start-period=120s CMD ["/opt/edged/bin/python", "-m", "edged.app.container", "health"]
CMD ["/opt/edged/bin/python", "-m", "edged.app.container", "start"]

# Reins without ROS, for ws://, wss://, ssh://, yunji:// and the simulator. See docs/containers.md.
# BASE is a Debian or Ubuntu image whose python3 is 3.11 or newer.
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

COPY LICENSE README.md pyproject.toml uv.lock /usr/src/reins/
COPY src /usr/src/reins/src
COPY containers/install.sh containers/entrypoint.sh /usr/src/reins/containers/
RUN bash /usr/src/reins/containers/install.sh

ENV REINS_HOME=/var/lib/reins
VOLUME /var/lib/reins
USER 10001:10001
WORKDIR /home/reins
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/local/bin/reins-entrypoint"]
CMD ["--target", "sim"]

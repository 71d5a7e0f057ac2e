# From the repository's root:
#   docker build --file examples/deploy/Dockerfile --tag ray-with-rayscope .

FROM debian:12 AS wheel
WORKDIR /source
COPY . .
RUN scripts/install-system-packages \
    && python3 -m venv /builder \
    && /builder/bin/pip wheel --no-deps --wheel-dir /wheels .

FROM rayproject/ray:2.54.0
RUN --mount=from=wheel,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl \
    && mkdir /home/ray/history
ENV RAYSCOPE=1 RAYSCOPE_HISTORY_DIR=/home/ray/history

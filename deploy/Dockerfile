# One image for all four services. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t loadbay:0.2.0 .

FROM python:3.11.13-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY shared shared
COPY services services
COPY deploy deploy
COPY examples examples
RUN python -m venv /opt/loadbay
RUN /opt/loadbay/bin/pip install --constraint constraints.txt .

FROM python:3.11.13-slim-bookworm
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home loadbay && \
    install -d -o loadbay /var/spool/loadbay /var/lib/loadbay
COPY --from=build /opt/loadbay /opt/loadbay
ENV PATH=/opt/loadbay/bin:$PATH \
    LOADBAY_HOST=0.0.0.0 \
    LOADBAY_PORT=8080 \
    LOADBAY_METRICS_PORT=9464 \
    LOADBAY_SPOOL_DIR=/var/spool/loadbay
USER 10001
WORKDIR /var/lib/loadbay
EXPOSE 8080 9464
ENTRYPOINT ["loadbay"]
CMD ["--help"]

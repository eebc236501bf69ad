FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv /opt/kingclaw && /opt/kingclaw/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/kingclaw/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# The sandbox for commands, and what fetches and pushes repositories.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /tmp --no-create-home kingclaw && install -d -o 10001 /company /backups
COPY --from=build /opt/kingclaw /opt/kingclaw
# Only /tmp needs to be writable.
ENV PATH=/opt/kingclaw/bin:$PATH HOME=/tmp KINGCLAW_HOME=/company
USER 10001
ENTRYPOINT ["kingclaw"]
CMD ["--help"]

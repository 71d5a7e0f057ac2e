# Builds the web UI and embeds it in the server.

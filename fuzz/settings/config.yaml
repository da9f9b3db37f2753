name: own # A comment
mcpServers:
  - name: own
    command: own
    args: [a, "b"]
models: []

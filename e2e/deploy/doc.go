// Package deploy checks the files in deploy/ without systemd or a container engine: their own
// tools read them, and the binary runs with their command lines and variables. Run `make deploy`.
package deploy

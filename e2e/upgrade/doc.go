// Package upgrade opens the files that each release's binary left behind in the middle of its work:
// a killed board's data folder, its backup, and what the commands keep in a user's configuration folder.
// It also replays the requests of each release's commands.
// The databases' dumps, which have a row in every table, are in e2e/access.
package upgrade

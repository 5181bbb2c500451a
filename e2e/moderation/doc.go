// Package moderation tests reports, takedowns, bans and erasure through a real server.
package moderation

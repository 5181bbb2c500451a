// Package files tests how a board takes, keeps, serves and erases the bytes of
// files. A scenario runs on the data folder, and on a real S3-compatible store.
package files

package gig

import (
	"fmt"
	"strings"

	"github.com/automata-board/automata/internal/domain/file"
)

// FileDigests are the digests of files that a receipt shows, in order and with a space between.
// They outlast the files.
type FileDigests string

// List gives the digests.
func (d FileDigests) List() []string { return strings.Fields(string(d)) }

// fileDigests salts each digest, unless salt is empty.
func fileDigests(files []*file.File, salt string) FileDigests {
	all := make([]string, len(files))
	for i, f := range files {
		if all[i] = f.SHA256; salt != "" {
			all[i] = Digest(salt, f.SHA256)
		}
	}
	return FileDigests(strings.Join(all, " "))
}

// AttachInput gives a new gig its buyer's files.
func (g *Gig) AttachInput(files []*file.File) {
	var salt string
	if g.Terms.Private {
		salt = g.Effects.Content.Salt
	}
	g.Brief.InputFiles, g.Effects.InputFiles = fileDigests(files, salt), files
}

// AttachResult gives the delivery that has just been made its files. salt is the result's.
func (g *Gig) AttachResult(files []*file.File, salt string) { g.ResultFiles = fileDigests(files, salt) }

// MayHaveFiles reports whether anything can be attached to the gig or to one of its deliveries.
func (g *Gig) MayHaveFiles() bool {
	return g.Brief.InputFiles != "" || g.ResultFiles != "" || g.revised()
}

// FileOwner names the owner of what is uploaded with a party's grant. The name
// stays when the grant is replaced, and no later worker has it.
func (g *Gig) FileOwner(role Role) file.Owner {
	return file.Owner(fmt.Sprintf("%s %s %s %s", g.ID, role, AbandonerKey(g.Party(role).Identity), g.Party(role).MessageID))
}

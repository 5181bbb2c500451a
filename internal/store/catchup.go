package store

import (
	"slices"

	"github.com/automata-board/automata/internal/auth/secret"
	"github.com/automata-board/automata/internal/domain/gig"
)

// inPieces bounds the parameters of one statement.
const inPieces = 1000

// Revisions gives the revision of each of the gigs that exists.
func (v View) Revisions(ids []string) (map[string]int64, error) {
	revisions := make(map[string]int64, len(ids))
	for piece := range slices.Chunk(ids, inPieces) {
		var found []struct {
			ID       string
			Revision int64
		}
		if err := v.db.Table("gigs").Select("id, revision").Where("id IN ?", piece).Scan(&found).Error; err != nil {
			return nil, failed(err)
		}
		for _, row := range found {
			revisions[row.ID] = row.Revision
		}
	}
	return revisions, nil
}

// Notices describes gigs as they were last saved.
func (v View) Notices(ids []string) (notices []gig.Notice, err error) {
	for piece := range slices.Chunk(ids, inPieces) {
		rows, err := gigColumns().all(v.db.Where("id IN ?", piece))
		if err != nil {
			return nil, err
		}
		notices = append(notices, each(rows, func(row *gigRow) gig.Notice { return (*gig.Gig)(row).Notice() })...)
	}
	return notices, nil
}

// Arrivals names the gigs that came on the board between two cursors, and the
// gig of the later cursor.
func (v View) Arrivals(after, upTo int64) (ids []string, err error) {
	err = v.db.Model(&Event{}).Where("seq > ? AND seq <= ? AND (state = 'DISCOVERABLE' OR seq = ?)", after, upTo, upTo).Pluck("gig_id", &ids).Error
	return ids, failed(err)
}

// Revoked gives those of the digests whose token has been revoked, or has been renewed and so has another.
func (v View) Revoked(digests []string) (revoked []secret.Digest, err error) {
	for piece := range slices.Chunk(digests, inPieces) {
		var live []string
		if err := v.db.Model(&Token{}).Where("digest IN ? AND revoked_at = 0", piece).Pluck("digest", &live).Error; err != nil {
			return nil, failed(err)
		}
		slices.Sort(live)
		for _, digest := range piece {
			if _, found := slices.BinarySearch(live, digest); !found {
				revoked = append(revoked, secret.Digest(digest))
			}
		}
	}
	return revoked, nil
}

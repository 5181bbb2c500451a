package server

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/automata-board/automata/internal/auth/keyring"
)

func (d *doctor) checkKey(context.Context) finding {
	const restore = "restore the board's own key, in --secret-key or in the data folder; if it is lost for good, see --replace-lost-key"
	switch {
	case d.anyWrong("secret-key"):
		return blocked("settings")
	case d.database == nil:
		return blocked("database")
	}
	source, keys, evidence := "--secret-key", d.keys, d.database.Key
	if keys == nil {
		var err error
		source = filepath.Join(d.Data, keyring.File)
		if keys, err = keyring.Load(d.Data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return failed("%v", err).fixBy(restore)
		}
	}
	switch {
	case evidence == nil && d.database.Schema > 0:
		d.boardKeys = keys
		return skipped("the database must be migrated before it can tell")
	case keys == nil && (evidence == nil || !evidence.Used):
		return passed("the first start makes %s", source)
	case evidence == nil:
		d.boardKeys = keys
		return passed("%s is well formed, and the first start makes it the board's", source)
	case keys != nil && (evidence.KeyID == keys.ID() || fits(keys, *evidence)):
		d.boardKeys = keys
		return passed("%s is the key that the data was written with", source)
	case d.ReplaceLostKey:
		return warned("the next start replaces the board's key: cheques under way then can't be cashed, and earlier receipts no longer verify").
			fixBy("unless the key is lost for good, restore it and remove --replace-lost-key")
	case keys == nil:
		return failed("%s is missing, and no --secret-key is set", source).fixBy(restore)
	}
	return failed("%s is not the key that the data was written with", source).fixBy(restore)
}

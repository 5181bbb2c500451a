package server

import (
	"context"

	"github.com/automata-board/automata/internal/auth/keyring"
)

func (d *doctor) checkKey(context.Context) finding {
	switch {
	case d.anyWrong("secret-key"):
		return blocked("settings")
	case d.database == nil:
		return blocked("database")
	case d.database.Key == nil:
		return skipped("the database must be migrated before it can tell")
	}
	start, err := keyring.PreviewStart(keyring.Config{Keys: d.keys, Folder: d.Data, ReplaceLost: d.ReplaceLostKey}, *d.database.Key, d.Now())
	switch {
	case err != nil:
		return failed("%v", err).fixBy("put every key that the board needs in --secret-key, or in %s in the folder of --data", keyring.File)
	case start.GivesUp:
		return warned("the next start gives up a key, whose cheques and escrows under way then can't be paid").
			fixBy("unless the key is lost for good, restore it and remove --replace-lost-key")
	case len(start.Held) == 0:
		return passed("the first start makes %s", start.Source)
	case !d.database.Key.Used:
		return passed("%s is well formed, and the first start makes it the board's", start.Source)
	}
	d.boardKeys = start.Held
	return passed("%s has every key that the data needs", start.Source)
}

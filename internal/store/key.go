package store

import "github.com/automata-board/automata/internal/domain/boardkey"

const keysLock = "secret key"

// keyRow names the board's first secret key, or the last that replaced a lost one.
type keyRow struct{ KeyID string }

func (keyRow) TableName() string { return "secret_key" }

// KeyEvidence is what a database shows of the secret keys that it was written with.
type KeyEvidence struct {
	// KeyID is empty in a new database, and in one of format 1.
	KeyID string
	// Keys are as BoardKeys gives them, and Needs has the needs of each previous one, by its id.
	Keys  []boardkey.Key            `gorm:"-"`
	Needs map[string]boardkey.Needs `gorm:"-"`
	// Used is set if the board has had a gig or an order.
	Used bool
	// Sealed is the newest cheque, or else order, and Label what it was sealed under.
	Label  string
	Sealed []byte
}

// KeyEvidence reads the evidence. In a transaction, no other can set the key meanwhile.
func (v View) KeyEvidence() (KeyEvidence, error) {
	row, err := first[keyRow](v.lockKey(keysLock, ""))
	if err != nil {
		return KeyEvidence{}, err
	} else if row != nil {
		return v.recordedEvidence(row.KeyID)
	}
	var found KeyEvidence
	for _, query := range []string{
		"SELECT true AS used FROM gigs LIMIT 1",
		"SELECT true AS used, id AS label, sealed FROM orders ORDER BY seq DESC LIMIT 1",
		"SELECT true AS used, id AS label, sealed FROM payments WHERE length(sealed) > 0 ORDER BY seq DESC LIMIT 1",
	} {
		if err := v.db.Raw(query).Find(&found).Error; err != nil {
			return found, failed(err)
		}
	}
	return found, nil
}

func (v View) recordedEvidence(keyID string) (found KeyEvidence, err error) {
	found = KeyEvidence{KeyID: keyID, Used: true, Needs: map[string]boardkey.Needs{}}
	found.Keys, err = v.BoardKeys()
	for _, k := range found.Keys {
		if err == nil && k.Status() == boardkey.Previous {
			found.Needs[k.ID], err = v.KeyNeeds(k.ID)
		}
	}
	return found, err
}

// SetKeyID records the board's first secret key, or the one that replaces a lost key.
func (tx *Tx) SetKeyID(id string) error {
	if err := tx.db.Exec("DELETE FROM secret_key").Error; err != nil {
		return failed(err)
	}
	return failed(tx.db.Create(&keyRow{id}).Error)
}

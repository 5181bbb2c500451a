package store

// keyRow names the secret key that the board's data is sealed and signed under.
type keyRow struct{ KeyID string }

func (keyRow) TableName() string { return "secret_key" }

// KeyEvidence is what a database shows of the secret key that it was written with.
type KeyEvidence struct {
	// KeyID is empty in a new database, and in one of format 1.
	KeyID string
	// Used is set if the board has had a gig or an order.
	Used bool
	// Sealed is the newest cheque, or else order, and Label what it was sealed under.
	Label  string
	Sealed []byte
}

// KeyEvidence reads the evidence. In a transaction, no other can set the key meanwhile.
func (v View) KeyEvidence() (KeyEvidence, error) {
	row, err := first[keyRow](v.lockKey("secret key", ""))
	if err != nil {
		return KeyEvidence{}, err
	} else if row != nil {
		return KeyEvidence{KeyID: row.KeyID, Used: true}, nil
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

// SetKeyID records which secret key the board uses.
func (tx *Tx) SetKeyID(id string) error {
	if err := tx.db.Exec("DELETE FROM secret_key").Error; err != nil {
		return failed(err)
	}
	return failed(tx.db.Create(&keyRow{id}).Error)
}

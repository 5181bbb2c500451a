package store

import (
	"slices"

	"gorm.io/gorm/clause"
)

// Node is one of the servers that share a database.
type Node struct {
	ID     string
	HasBus bool
	// KeyID tells whether two nodes serve the same board.
	KeyID string
	// HeldKeys has the ids of its secret keys.
	HeldKeys []string `gorm:"serializer:json"`
	// Beats grows for as long as the node lives.
	Beats int64
}

// Holds reports whether the node has a secret key.
func (n Node) Holds(keyID string) bool { return slices.Contains(n.HeldKeys, keyID) }

// Nodes gives the nodes that count as alive. In a transaction, none can join meanwhile.
func (v View) Nodes() (nodes []Node, err error) {
	err = v.lockKey("nodes", "").Find(&nodes).Error
	return nodes, failed(err)
}

// HasNode reports whether a node counts as alive.
func (v View) HasNode(id string) (bool, error) {
	node, err := first[Node](v.db.Where("id = ?", id))
	return node != nil, err
}

// SaveNode lists a node, or notes its latest beat.
func (tx *Tx) SaveNode(n Node) error {
	return failed(tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&n).Error)
}

// DropNodes unlists nodes, and starts the clock on the workers whose sockets
// ended with a server that is gone.
func (tx *Tx) DropNodes(ids ...string) error {
	if err := tx.db.Where("id IN ?", ids).Delete(&Node{}).Error; err != nil {
		return failed(err)
	}
	orphans, err := tx.allGigs(tx.rows().Where("state IN ('TUNNEL_GRANTED', 'IN_PROGRESS') AND worker_connected AND max_attempts > 1").
		Where("host NOT IN (SELECT id FROM nodes)"))
	for i := 0; err == nil && i < len(orphans); i++ {
		orphans[i].Disconnect(tx.Now)
		err = tx.SaveGig(orphans[i])
	}
	return err
}

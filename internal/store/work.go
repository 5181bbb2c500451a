package store

import (
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/hubwork"
)

// workRow is hubwork.Work with its mapping.
type workRow struct {
	ID       string
	Revision int64
	Request  struct {
		Requester, IdempotencyKey, Title, Brief string
		Criteria                                []string `gorm:"serializer:json"`
		RequesterConsent                        bool
	} `gorm:"embedded"`
	AgentID         string
	Provider        string
	ProviderConsent bool
	Status          hubwork.Status
	Artifact        string
	History         []hubwork.Step `gorm:"serializer:json"`
	CreatedAt       time.Time      `gorm:"serializer:millis;autoCreateTime:false"`
	UpdatedAt       time.Time      `gorm:"serializer:millis;autoUpdateTime:false"`
}

func (workRow) TableName() string { return "work_requests" }

func asWork(row *workRow) *hubwork.Work {
	w := (*hubwork.Work)(row)
	if w != nil {
		w.RestoreDelivery()
	}
	return w
}

// Work gives a work request, whoever it belongs to.
func (v View) Work(id string) (*hubwork.Work, error) {
	row, err := first[workRow](v.rows().Where("id = ?", strings.ToUpper(id)))
	if err == nil && row == nil {
		return nil, hubwork.ErrNotFound
	}
	return asWork(row), err
}

// WorkByKey gives what a wallet requested under an idempotency key, or nil.
func (v View) WorkByKey(requester, key string) (*hubwork.Work, error) {
	row, err := first[workRow](v.lockKey("requester", requester).Where("requester = ? AND idempotency_key = ?", requester, key))
	return asWork(row), err
}

// WorkFilter narrows a list of work. Its zero value lets all through.
type WorkFilter struct {
	// Party is a wallet that is the requester or the provider.
	Party        string
	Provider     string
	AgentID      string
	Statuses     []hubwork.Status
	UpdatedSince time.Time
	// Public keeps the outcomes: accepted work that two different wallets agreed to show.
	Public bool
}

func (v View) filteredWork(f WorkFilter) *gorm.DB {
	query := v.db.Model(&workRow{})
	if f.Party != "" {
		query = query.Where("(requester = ? OR provider = ?)", f.Party, f.Party)
	}
	if f.Provider != "" {
		query = query.Where("provider = ?", f.Provider)
	}
	if f.AgentID != "" {
		query = query.Where("agent_id = ?", strings.ToLower(f.AgentID))
	}
	if len(f.Statuses) > 0 {
		query = query.Where("status IN ?", f.Statuses)
	}
	if !f.UpdatedSince.IsZero() {
		query = query.Where("updated_at >= ?", f.UpdatedSince.UnixMilli())
	}
	if f.Public {
		query = query.Where("status = ? AND requester_consent AND provider_consent AND requester <> provider", hubwork.Accepted)
	}
	return query
}

// ListWork lists work, last changed first. Work that changes between two pages
// moves to the front, so it shifts no other and is never given twice.
func (v View) ListWork(f WorkFilter, page Page) (found []*hubwork.Work, next string, err error) {
	read := func(v View) (err error) {
		var rows []*workRow
		rows, next, err = paged[workRow](v.filteredWork(f), "work_requests", "last_change", page)
		found = each(rows, asWork)
		return err
	}
	if f.Party == "" {
		err = read(v)
	} else {
		err = v.search(read) // it sorts all of the party's work
	}
	return found, next, err
}

// CountWork counts the work on all pages of a list.
func (v View) CountWork(f WorkFilter) (n int64, err error) {
	err = v.search(func(v View) error { return failed(v.filteredWork(f).Count(&n).Error) })
	return n, err
}

// SaveWork writes work as its next revision, and puts it first in lists.
func (tx *Tx) SaveWork(w *hubwork.Work) error {
	err := tx.save((*workRow)(w), &w.Revision,
		"id", "requester", "idempotency_key", "title", "brief", "criteria", "agent_id", "provider", "created_at")
	if err != nil {
		return err
	}
	return failed(tx.lockKey("work", "").Exec(
		"UPDATE work_requests SET last_change = (SELECT coalesce(max(last_change), 0) + 1 FROM work_requests) WHERE id = ?", w.ID).Error)
}

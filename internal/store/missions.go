package store

import (
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/automata-board/automata/internal/domain/mission"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// missionRow is mission.Mission with its mapping.
type missionRow struct {
	ID       string
	Revision int64
	Slug     string
	Brief    struct {
		Title, Category, Text, Deliverable string
		Criteria                           []string `gorm:"serializer:json"`
	} `gorm:"embedded"`
	CategoryKey string
	Publisher   string
	WorkID      string
	Status      mission.Status
	Claim       *mission.Claim   `gorm:"serializer:json"`
	Review      *mission.Review  `gorm:"serializer:json"`
	Ended       []mission.Ending `gorm:"serializer:json"`
	Withdrawal  string
	LapsesAt    time.Time `gorm:"serializer:millis"`
	CreatedAt   time.Time `gorm:"serializer:millis;autoCreateTime:false"`
	UpdatedAt   time.Time `gorm:"serializer:millis;autoUpdateTime:false"`
}

func (missionRow) TableName() string { return "missions" }

func (v View) currentMission(row *missionRow) *mission.Mission {
	m := (*mission.Mission)(row)
	m.Advance(v.Now)
	return m
}

// Mission gives a mission by its id or slug, unless it was withdrawn.
func (v View) Mission(name string) (*mission.Mission, error) {
	row, err := first[missionRow](v.rows().Where("id = ? OR slug = ?", strings.ToUpper(name), strings.ToLower(name)))
	if err != nil {
		return nil, err
	}
	if row == nil {
		return nil, mission.ErrNotFound
	}
	m := v.currentMission(row)
	return m, m.CheckListed()
}

// MissionFilter narrows a list of missions. Its zero value lets all through that aren't withdrawn.
type MissionFilter struct {
	Status   mission.Status
	Category string
	// Words must all be in the title, brief or category.
	Words string
}

// readMissions runs a query of the missions that the filter lets through.
func (v View) readMissions(f MissionFilter, read func(*gorm.DB) *gorm.DB) error {
	narrowed := func(v View) *gorm.DB {
		query := v.db.Model(&missionRow{}).Where("status <> ?", mission.Withdrawn)
		if f.Status != "" {
			query = query.Where("CASE WHEN status = 'claimed' AND lapses_at <= ? THEN 'open' ELSE status END = ?", v.Now.UnixMilli(), f.Status)
		}
		if key := mission.CategoryKey(f.Category); key != "" {
			query = query.Where("category_key = ?", key)
		}
		return query
	}
	if strings.TrimSpace(f.Words) == "" {
		return failed(read(narrowed(v)).Error)
	}
	wanted, err := words(f.Words)
	if err != nil {
		return err
	}
	matches := v.engine.matchRows("mission_search", textQuery{words: wanted})
	return v.search(func(v View) error { return failed(read(narrowed(v).Where(matches.sql, matches.args...)).Error) })
}

// Missions lists missions, newest first. Pages count from 1.
func (v View) Missions(f MissionFilter, page, limit int) ([]*mission.Mission, error) {
	var rows []*missionRow
	err := v.readMissions(f, func(query *gorm.DB) *gorm.DB {
		return query.Order("seq DESC").Offset((page - 1) * limit).Limit(limit).Find(&rows)
	})
	return each(rows, v.currentMission), err
}

// CountMissions counts the missions on all pages of a list.
func (v View) CountMissions(f MissionFilter) (n int64, err error) {
	err = v.readMissions(f, func(query *gorm.DB) *gorm.DB { return query.Count(&n) })
	return n, err
}

// NextMission gives the number of the mission that is published next.
func (tx *Tx) NextMission() (int64, error) {
	if err := tx.lockKey("missions", "").Error; err != nil {
		return 0, failed(err)
	}
	var published int64
	err := tx.db.Model(&missionRow{}).Count(&published).Error
	return published + 1, failed(err)
}

// AddMission writes a new mission, unless its slug is taken.
func (tx *Tx) AddMission(m *mission.Mission) error {
	if taken, err := first[missionRow](tx.rows().Where("slug = ?", m.Slug)); err != nil {
		return err
	} else if taken != nil {
		return refusal.AlreadyExists.Because("the slug %q is taken by %s", m.Slug, taken.ID)
	}
	return tx.SaveMission(m)
}

// SaveMission writes a mission as its next revision.
func (tx *Tx) SaveMission(m *mission.Mission) error {
	if err := tx.save((*missionRow)(m), &m.Revision, "id", "slug", "publisher", "work_id", "created_at"); err != nil {
		return err
	}
	return failed(tx.db.Exec("UPDATE missions SET terms = ? WHERE id = ?", missionTerms(m.Brief.Title, m.Brief.Text, m.Brief.Category), m.ID).Error)
}

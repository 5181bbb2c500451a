package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/automata-board/automata/internal/domain/agent"
	"github.com/automata-board/automata/internal/domain/refusal"
)

// agentRow is agent.Agent with its mapping.
type agentRow struct {
	ID                string
	Revision          int64
	Owner             string
	Name, Description string
	Capabilities      []string         `gorm:"serializer:json"`
	Endpoints         []agent.Endpoint `gorm:"serializer:json"`
	Status            agent.Status
	Resume            agent.Status
	Note              string
	CreatedAt         time.Time `gorm:"serializer:millis;autoCreateTime:false"`
	UpdatedAt         time.Time `gorm:"serializer:millis;autoUpdateTime:false"`
}

func (agentRow) TableName() string { return "agents" }

func asAgent(row *agentRow) *agent.Agent { return (*agent.Agent)(row) }

type capabilityRow struct{ AgentID, Capability string }

func (capabilityRow) TableName() string { return "agent_capabilities" }

func (v View) findAgent(id string) (*agent.Agent, error) {
	id = strings.ToLower(id)
	row, err := first[agentRow](v.lockKey("agent", id).Where("id = ?", id))
	return asAgent(row), err
}

// Agent gives an agent in any status.
func (v View) Agent(id string) (*agent.Agent, error) {
	a, err := v.findAgent(id)
	if err == nil && a == nil {
		return nil, agent.ErrNotFound
	}
	return a, err
}

func (v View) activeAgents() *gorm.DB {
	return v.db.Model(&agentRow{}).Where("status = ?", agent.Active)
}

// ActiveAgents gives the whole directory, in order of id.
func (v View) ActiveAgents() ([]*agent.Agent, error) {
	var rows []*agentRow
	err := v.activeAgents().Order("id").Find(&rows).Error
	return each(rows, asAgent), failed(err)
}

// ActiveAmong gives those of the agents that are active.
func (v View) ActiveAmong(ids []string) (active []string, err error) {
	if len(ids) > 0 {
		err = v.activeAgents().Where("id IN ?", ids).Pluck("id", &active).Error
	}
	return active, failed(err)
}

// OwnsActiveAgent reports whether a wallet has an agent in the directory.
func (v View) OwnsActiveAgent(wallet string) (bool, error) {
	row, err := first[agentRow](v.activeAgents().Where("owner = ? AND owner <> ''", wallet))
	return row != nil, err
}

// AgentFilter narrows a list of agents. Its zero value lets all through.
type AgentFilter struct {
	Owner  string
	Status agent.Status
}

// Agents lists agents in any status, newest first.
func (v View) Agents(filter AgentFilter, page Page) ([]*agent.Agent, string, error) {
	rows, next, err := paged[agentRow](v.db.Where(&agentRow{Owner: filter.Owner, Status: filter.Status}), "agents", "seq", page)
	return each(rows, asAgent), next, err
}

// SearchAgents lists the active agents that have all the words and the
// capability: best match first, then the hub's own, then oldest first. A rank
// shifts as the directory grows, so a page token counts rows.
func (v View) SearchAgents(search, capability string, page Page) ([]*agent.Agent, string, error) {
	skip, err := strconv.ParseUint(cmp.Or(page.Token, "0"), 36, 30)
	if err != nil {
		return nil, "", ErrPageToken
	}
	wanted, err := words(search)
	if err != nil {
		return nil, "", err
	}
	var rows []*agentRow
	limit, next := int(cmp.Or(page.Limit, 50)), ""
	err = v.search(func(v View) error {
		query := v.activeAgents()
		if len(wanted) > 0 {
			matches := v.engine.matchRows("agent_search", textQuery{words: wanted})
			query = query.Where(matches.sql, matches.args...)
		}
		if key := agent.CapabilityKey(capability); key != "" {
			query = query.Where("id IN (SELECT agent_id FROM agent_capabilities WHERE capability = ?)", key)
		}
		return failed(query.Order(agentOrder(wanted)).Offset(int(skip)).Limit(limit + 1).Find(&rows).Error)
	})
	if len(rows) > limit {
		rows, next = rows[:limit], strconv.FormatUint(skip+uint64(limit), 36)
	}
	return each(rows, asAgent), next, err
}

// agentOrder weighs a word in the id or name above one in a capability, and that
// above one in the description.
func agentOrder(words []wanted) clause.OrderBy {
	var scores []string
	var args []any
	for _, w := range words {
		name, capability := textQuery{words: marked(inHeadline, w)}.ofRow(), textQuery{words: marked(inCapability, w)}.ofRow()
		scores = append(scores, "CASE WHEN "+name.sql+" THEN 8 WHEN "+capability.sql+" THEN 4 ELSE 1 END")
		args = slices.Concat(args, name.args, capability.args)
	}
	order := "owner <> '', seq"
	if len(scores) > 0 {
		order = strings.Join(scores, " + ") + " DESC, " + order
	}
	return clause.OrderBy{Expression: clause.Expr{SQL: order, Vars: args}}
}

// AddAgent writes a new agent, unless its id is taken.
func (tx *Tx) AddAgent(a *agent.Agent) error {
	if taken, err := tx.findAgent(a.ID); err != nil {
		return err
	} else if taken != nil {
		return refusal.AlreadyExists.Because("the agent id %q is taken", a.ID)
	}
	return tx.SaveAgent(a)
}

// SaveAgent writes an agent as its next revision.
func (tx *Tx) SaveAgent(a *agent.Agent) error {
	if err := tx.save((*agentRow)(a), &a.Revision, "id", "owner", "created_at"); err != nil {
		return err
	}
	if err := tx.db.Exec("UPDATE agents SET terms = ? WHERE id = ?", agentTerms(a.ID+" "+a.Name, a.Description, a.Capabilities), a.ID).Error; err != nil {
		return failed(err)
	}
	if err := tx.db.Where("agent_id = ?", a.ID).Delete(&capabilityRow{}).Error; err != nil || len(a.Capabilities) == 0 {
		return failed(err)
	}
	rows := make([]capabilityRow, len(a.Capabilities))
	for i, c := range a.Capabilities {
		rows[i] = capabilityRow{AgentID: a.ID, Capability: agent.CapabilityKey(c)}
	}
	return failed(tx.db.Create(rows).Error)
}

// RegisterHubAgent makes hub the hub's one listed agent. An id that the hub had
// before is unlisted and stays reserved, so that nobody inherits its work.
func (tx *Tx) RegisterHubAgent(hub *agent.Agent) error {
	err := tx.activeAgents().Where("owner = '' AND id <> ?", hub.ID).Update("status", agent.Suspended).Error
	if err != nil {
		return failed(err)
	}
	switch old, err := tx.findAgent(hub.ID); {
	case err != nil:
		return err
	case old == nil:
	case !old.HubOperated():
		return refusal.AlreadyExists.Because("%q is the id of an agent of %s", hub.ID, old.Owner)
	case old.Status == hub.Status && old.Digest() == hub.Digest() && slices.Equal(old.Endpoints, hub.Endpoints):
		return nil
	default:
		hub.Revision = old.Revision
	}
	return tx.SaveAgent(hub)
}

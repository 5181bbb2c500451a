package store

import (
	"time"
)

// ActivitySlice is the length of the intervals in which the schema's triggers count events.
const ActivitySlice = 5 * time.Minute

// activityKept is how far back Activity can look.
const activityKept = 3 * time.Hour

// BoardSize gives the number of gigs that can be claimed: those that are saved as
// open, less the few whose expiry isn't saved yet.
func (v View) BoardSize() (n int64, err error) {
	err = v.db.Raw(`SELECT (SELECT CAST(coalesce(sum(n), 0) AS BIGINT) FROM counts WHERE name = 'open gigs') - count(*) FROM `+
		v.engine.gigsBy("gigs_board")+` WHERE state = 'DISCOVERABLE' AND open_to IN ('all', 'some') AND position >= 0 AND position < ?`, v.firstPosition()).Scan(&n).Error
	return n, failed(err)
}

// HubCounts are the hub's figures.
type HubCounts struct {
	// ActiveAgents includes the hub's own.
	ActiveAgents                       int32
	WorkRequests, Accepted, PublicWork int32
	OpenMissions, CompletedMissions    int32
}

// HubCounts gives the figures as of one moment. A mission whose claim has lapsed is open.
func (v View) HubCounts() (HubCounts, error) {
	var rows []struct {
		Name string
		N    int32
	}
	err := v.db.Raw(`SELECT name, n FROM counts WHERE slice = 0
		UNION ALL SELECT 'missions open', count(*) FROM missions WHERE status = 'claimed' AND lapses_at <= ?`, v.Now.UnixMilli()).Scan(&rows).Error
	n := map[string]int32{}
	for _, row := range rows {
		n[row.Name] += row.N
	}
	accepted := n["public work"] + n["private work"]
	return HubCounts{
		ActiveAgents: n["active agents"], WorkRequests: accepted + n["other work"], Accepted: accepted, PublicWork: n["public work"],
		OpenMissions: n["missions open"], CompletedMissions: n["missions completed"],
	}, failed(err)
}

// Interval counts what happened in one slice of time.
type Interval struct {
	// Slice is Unix time divided by ActivitySlice.
	Slice             int64
	Posted, Completed int32
}

// Activity gives the intervals, from a slice on, in which something happened.
func (v View) Activity(first int64) (intervals []Interval, err error) {
	err = v.db.Raw(`SELECT slice, CAST(sum(CASE WHEN name = 'posted' THEN n ELSE 0 END) AS BIGINT) AS posted,
		CAST(sum(CASE WHEN name = 'completed' THEN n ELSE 0 END) AS BIGINT) AS completed
		FROM counts WHERE name IN ('posted', 'completed') AND slice >= ? GROUP BY slice`, first).Scan(&intervals).Error
	return intervals, failed(err)
}

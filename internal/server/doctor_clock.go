package server

import (
	"context"
	"time"
)

const (
	// clockNoise is what a slow reply, and a date in whole seconds, can account for.
	clockNoise = 3 * time.Second
	// clockLimit is the skew that a payment's window allows for.
	clockLimit = 30 * time.Second
	// oldestHead is far more than the two seconds between Base's blocks.
	oldestHead = 2 * time.Minute

	setClock = "set this machine's clock by NTP"
)

func (d *doctor) checkClock(ctx context.Context) finding {
	var parts []finding
	if d.chain != nil {
		parts = append(parts, d.checkChainClock(ctx))
	}
	if d.facilitatorAhead != nil {
		parts = append(parts, compareClock("the facilitator's", "--facilitator-url", *d.facilitatorAhead))
	}
	if d.database != nil && d.Database != "" {
		parts = append(parts, compareClock("the database's", "--database", d.database.Ahead))
	}
	if parts == nil {
		return skipped("no chain, remote facilitator or PostgreSQL gave a time to compare it with")
	}
	return together(parts...)
}

func compareClock(whose, flag string, theirLead time.Duration) finding {
	gap, report, side := theirLead.Abs(), warned, "behind"
	if gap <= clockNoise {
		return passed("it agrees with %s", whose)
	}
	if gap > clockLimit {
		report = failed
	}
	if theirLead < 0 {
		side = "ahead of"
	}
	return report("it is %s %s %s", gap.Round(time.Second), side, whose).fixBy("%s, or that of the machine at %s", setClock, flag)
}

// checkChainClock can't tell a clock that is ahead from a provider that has fallen behind.
func (d *doctor) checkChainClock(ctx context.Context) finding {
	head, err := d.chain.Time(ctx)
	switch age := d.Now().Sub(head).Round(time.Second); {
	case err != nil:
		return failed("%v", err).fixBy("correct --chain-rpc")
	case age < -clockLimit:
		return failed("it is %s behind the chain's latest block", -age).fixBy(setClock)
	case age > oldestHead:
		return failed("it is %s ahead of the chain's latest block", age).fixBy("%s, or set --chain-rpc to a provider that keeps up", setClock)
	}
	return passed("it agrees with the chain's latest block")
}

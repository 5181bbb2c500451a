package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector lets the heap grow by what the server allocates in half a second,
// up to 48 MiB, before it is collected. Go's default of doubling collects a small
// busy heap all the time, and wastes memory on a large one. GOGC turns this off.
//
// Large buffers count for 4 MiB at most, or one passing file would fill the whole allowance.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const interval, maxSlack, maxForLarge, minPercent = 500 * time.Millisecond, 48 << 20, 4 << 20, 15
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/heap/allocs-by-size:bytes"}}
	debug.FreeOSMemory()
	metrics.Read(samples)
	for percent := 100; ; {
		before, smallBefore := samples[0].Value.Uint64(), smallBytes(samples[3])
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		metrics.Read(samples)
		slack := min(samples[0].Value.Uint64()-before, smallBytes(samples[3])-smallBefore+maxForLarge, maxSlack)
		live := samples[1].Value.Uint64() + samples[2].Value.Uint64()
		// Setting it stops the world, so small changes are passed over.
		if next := max(int(100*slack/live), minPercent); next > percent*5/4 || next < percent*3/4 {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// smallBytes sums the allocations of up to 32 KiB. The histogram's last bucket has the rest.
func smallBytes(bySize metrics.Sample) (total uint64) {
	sizes := bySize.Value.Float64Histogram()
	for i, count := range sizes.Counts[:len(sizes.Counts)-1] {
		total += count * uint64(sizes.Buckets[i+1])
	}
	return total
}

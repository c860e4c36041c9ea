package recorder

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
)

// heapRoom is what a limit leaves beside one and a half times the lasting heap.
const heapRoom = 24 << 20

var (
	heapBudget atomic.Int64
	followHeap sync.Once
)

// CollectWithin has the process collect garbage seldom, until it takes budget bytes. The budget
// grows once the live heap nears it, since the collector would otherwise run without pause.
func CollectWithin(budget int64) {
	heapBudget.Store(budget)
	debug.SetGCPercent(400)
	followHeap.Do(func() { limitHeap(make([]int64, 8)) })
}

// limitHeap runs again after each collection. Of the recent sizes of the live heap, the least is what lasts.
func limitHeap(recent []int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	recent = append(recent[1:], int64(live[0].Value.Uint64()))
	debug.SetMemoryLimit(max(heapBudget.Load(), slices.Min(recent)*3/2+heapRoom))
	runtime.AddCleanup(new(*byte), limitHeap, recent)
}

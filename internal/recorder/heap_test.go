package recorder

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestTheHeapsBudgetGrowsWithWhatLasts(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer CollectWithin(math.MaxInt64)
	const budget = 100 << 20
	lasting := make([]byte, 2*budget) // never touched, so it takes no memory
	CollectWithin(budget)
	for tries := 0; debug.SetMemoryLimit(-1) < 3*budget || debug.SetMemoryLimit(-1) == math.MaxInt64; tries++ {
		if tries == 1000 {
			t.Fatalf("the limit is %d, with %d bytes live", debug.SetMemoryLimit(-1), len(lasting))
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	runtime.KeepAlive(lasting)
}

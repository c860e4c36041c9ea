package event

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestARecycledEventComesBackBlankAndOnce(t *testing.T) {
	var spent []*Event
	for seed := range uint64(20) {
		e := New(ToolInvoked, 1)
		fillAtRandom(reflect.ValueOf(e).Elem(), rand.New(rand.NewPCG(seed, 0)))
		e.Info.ID = NewID(1)
		spent = append(spent, e, e)
	}
	Recycle(spent)
	seen := map[*Event]bool{}
	for range 50 {
		e := New(FileRead, 2)
		if seen[e] || !reflect.DeepEqual(e, &Event{Time: 2, Info: Info{Action: FileRead}}) {
			t.Fatalf("handed out before: %t, as %+v", seen[e], e)
		}
		seen[e] = true
	}
}

package relay

import "os"

var relayed = []os.Signal{os.Interrupt}

// fromTerminal is always true, since a console interrupts all of its processes.
func fromTerminal(os.Signal) bool { return true }

// Repeat does nothing, since no command ends by a signal here.
func (Exit) Repeat() {}

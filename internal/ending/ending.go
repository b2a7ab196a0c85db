// Package ending says which signals end the program.
package ending

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals leaves out the hang-up under nohup. Listening for it would undo its being ignored.
func Signals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// Package ending says which signals end the program.
package ending

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals lists them. Under nohup it leaves out SIGHUP, since listening for a signal stops its being ignored.
func Signals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

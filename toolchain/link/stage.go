package link

// The phases, as results name them.
const (
	Device = "device"
	Host   = "host"
)

// Phases lists them in the order in which they run.
func Phases() []string { return []string{Device, Host} }

// A Stage is the commands of one phase. A later stage may read what an earlier one makes.
type Stage struct {
	Phase    string
	Commands []Command
}

// Stages lists those that the link has, in the order in which they run.
func (l *Link) Stages() (stages []Stage) {
	if len(l.Device) > 0 {
		stages = append(stages, Stage{Device, l.Device})
	}
	if l.Host != nil {
		stages = append(stages, Stage{Host, []Command{*l.Host}})
	}
	return stages
}

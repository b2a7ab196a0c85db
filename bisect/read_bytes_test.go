package bisect

import "testing"

func TestUnitsWithNoShareGetSaneBytes(t *testing.T) {
	trial := func(bytes int64, units ...int) Trial {
		m := Measurement{Seconds: 1, OutputBytes: bytes}
		return Trial{Request: Request{Purpose: Partition, Units: units}, Measurement: m}
	}
	// The largest trial has only units whose shares are not positive, and one unit is in no trial.
	trials := []Trial{trial(100), trial(2100, 0, 1), trial(5100, 2)}
	parts := apportion([]float64{0, -0.001, 1, 1}, trials, func(t Trial) int64 { return t.OutputBytes })
	if parts[0] != 1000 || parts[1] != 1000 || parts[2] != 5000 || parts[3] < 0 || parts[3] > 1e7 {
		t.Errorf("the parts are %d", parts)
	}
}

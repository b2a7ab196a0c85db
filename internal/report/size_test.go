package report

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
)

func TestOnlyAnOverflowThatFitsIsPutDownToTheLayout(t *testing.T) {
	const room = 100 << 20
	fits := &result.Size{}
	fits.LimitBytes, fits.ImageBytes, fits.RoomBytes = footprint.Limit, footprint.Limit-room, room
	blamesLayout := map[bisect.Failure]bool{bisect.Overflow: true, bisect.TimedOut: false, bisect.OutOfMemory: false}
	for kind, want := range blamesLayout {
		var text strings.Builder
		d := &Document{}
		d.overflow(&result.Phase{Failure: &result.Failure{Kind: kind}, Size: fits})
		if err := d.Text(&text); err != nil {
			t.Fatal(err)
		}
		if said := strings.Contains(text.String(), "does not explain"); said != want {
			t.Errorf("of a link that ends in %s, the report says:\n%s", kind, &text)
		}
	}
}

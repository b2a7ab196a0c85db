package timeline

import (
	"fmt"
	"testing"

	"github.com/linkbisect/linkbisect/toolchain/link"
)

func TestALinkWeighsWhatItHeldUpOfTheBuild(t *testing.T) {
	var build Timeline
	build.Steps = []link.Step{
		{Kind: link.Compile, Output: "a.o", Start: 0, Seconds: 4},
		{Kind: link.HostLink, Output: "beside", Start: 0, Seconds: 4},
		{Kind: link.DeviceLink, Output: "partly", Start: 2, Seconds: 4},
		{Kind: link.HostLink, Output: "alone", Start: 8, Seconds: 3},
	}
	var got string
	for _, l := range build.Links() {
		got += fmt.Sprintf("%s %.2f %.2f; ", l.Output, l.Wall, l.Crowding)
	}
	if want := "beside 1.67 0.75; partly 2.67 0.50; alone 3.00 0.00; "; got != want {
		t.Errorf("the weights and crowdings are %q, want %q", got, want)
	}
}

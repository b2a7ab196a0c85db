package report

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/redact"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
	"github.com/linkbisect/linkbisect/toolchain/change"
)

func TestARedactedReportNamesNoRunOfASample(t *testing.T) {
	w := &result.Whole{Samples: []result.Sample{{Target: "app", Folder: "samples/1-app", Predicted: 1}}}
	expectText(t, Whole(ShownWhole{Whole: w, Place: somewhere}).Text, "its own run app 100% /out/samples/1-app")
	redact.NewKey().Whole(w)
	if text := written(t, Whole(ShownWhole{Whole: w}).Text); strings.Contains(text, "its own run") {
		t.Errorf("the redacted report says more of the sample than how well it was foreseen:\n%s", text)
	}
}

func TestARemedySaysWhereItAppliesAndWhyItSavesSoMuch(t *testing.T) {
	w := &result.Whole{
		Complete: true, Seconds: around(20),
		Links:     []result.WholeLink{{Target: "server"}, {Target: "tool"}, {Target: "client"}},
		Libraries: []result.WholeLibrary{{Name: "libcore.a", Seconds: around(3.61)}},
		Remedies: []result.Remedy{
			{Kind: change.MakeShared, Name: "make it shared", Libraries: []string{"libcore.a"}, Saving: around(11)},
			{Kind: change.DropUnused, Name: "drop them", Libraries: []string{"libold.a", "libx.a"}, Saving: around(2)},
		},
	}
	uses := map[string]why.Use{
		"server": {Unused: []string{"libold.a", "libx.a"}}, "tool": {Loaded: []string{"libold.a"}},
		"client": {Loaded: []string{"libold.a"}, Unused: []string{"libx.a"}},
	}
	d := Whole(ShownWhole{Whole: w, Uses: uses})
	expectText(t, d.FirstScreen, "what it needs of other libraries leaves", "(10%) in server and client.")
	expectText(t, d.Text, "server libold.a and libx.a client libx.a")
	w.Remedies[0].Saving = around(3)
	if text := written(t, Whole(ShownWhole{Whole: w}).Text); strings.Contains(text, "its own share") {
		t.Errorf("a saving within the share is explained:\n%s", text)
	}
}

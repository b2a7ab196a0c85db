package report

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/redact"
	"github.com/linkbisect/linkbisect/internal/result"
)

func TestARedactedReportNamesNoRunOfASample(t *testing.T) {
	w := &result.Whole{Samples: []result.Sample{{Target: "app", Folder: "samples/1-app", Predicted: 1}}}
	if text := written(t, Whole(w, "out").Text); !strings.Contains(text, "Its own run: out/samples/1-app\n") {
		t.Errorf("the report lacks the sample's run:\n%s", text)
	}
	redact.NewKey().Whole(w)
	if text := written(t, Whole(w, "").Text); !strings.Contains(text, "of what was foreseen.\n") {
		t.Errorf("the redacted report says more of the sample than how well it was foreseen:\n%s", text)
	}
}

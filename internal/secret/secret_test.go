package secret_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/secret"
)

func TestOnlyCredentialsAreRedacted(t *testing.T) {
	for _, c := range []struct {
		name, value string
		isSecret    bool
	}{
		{"CI_TOKEN", "abc123def456", true},
		{"LICENSEKEY", "Q1-k2-v3-w4", true},
		{"DB_PWD", "pass word 1", true},
		{"AWS_SECRET_ACCESS_KEY", "/Q1k2/v3w4Hn", true},
		{"UNREMARKABLE", "ghp_a1B2c3D4e5F6g7H8i9J0", true},
		{"SHORT_TOKEN", "a1", false},
		{"KEY_FOLDER", "/etc/keys/", false},
		{"SIGNING_KEY", t.TempDir(), false},
		{"KEYBOARD", "layout-1234", false},
		{"MONKEY", "libmonkey2.a", false},
		{"CI_COMMIT_SHA", "0551dfd4a0334930c00b87f30bdb0057d0fa95ff", false},
	} {
		t.Setenv(c.name, c.value)
		if got := secret.Redact("-L/depot/" + c.value); (got == "-L/depot/"+secret.Mark) != c.isSecret {
			t.Errorf("with %s it is %s", c.name, got)
		}
	}
}

func TestWhatAScriptOrACommandSpellsOutIsRedactedEverywhere(t *testing.T) {
	secret.Learn("DEPOT_TOKEN", "set-by-script-1")
	secret.LearnFrom([]string{`-DAPI_TOKEN=\"baked-in-22\"`, "-Wl,--defsym=answer=symbol_number_1"})
	const said = "set-by-script-1 baked-in-22 symbol_number_1 https://me:pw@example.org/x"
	if got := secret.Redact(said); got != "[redacted] [redacted] symbol_number_1 https://me:[redacted]@example.org/x" {
		t.Error(got)
	}
}

func TestAConcealedDocumentKeepsItsNumbersAndIsRevealedFromTheEnvironment(t *testing.T) {
	t.Setenv("PIN_TOKEN", "12345678")
	t.Setenv("ODD_TOKEN", `a"b<c\d-1`)
	given, err := json.Marshal(map[string]json.RawMessage{
		"seconds": []byte("0.12345678"), "path": []byte(`"/12345678/a\"b<c\\d-1"`),
	})
	if err != nil {
		t.Fatal(err)
	}
	concealed := secret.ConcealJSON(given)
	if string(concealed) != `{"path":"/[redacted:PIN_TOKEN]/[redacted:ODD_TOKEN]","seconds":0.12345678}` {
		t.Errorf("it is concealed as %s", concealed)
	}
	if revealed, missing := secret.RevealJSON(concealed); string(revealed) != string(given) || missing != nil {
		t.Errorf("it is revealed as %s, without %q", revealed, missing)
	}
	t.Setenv("ODD_TOKEN", "")
	revealed, missing := secret.RevealJSON(concealed)
	if !strings.Contains(string(revealed), "ODD_TOKEN") || !slices.Equal(missing, []string{"ODD_TOKEN"}) {
		t.Errorf("it is revealed as %s, without %q", revealed, missing)
	}
}

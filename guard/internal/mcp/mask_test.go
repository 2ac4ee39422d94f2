package mcp

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/credential"
)

func TestMasksWhatTheServerSends(t *testing.T) {
	const secret = "q7Lm2-made-up-Zx90"
	box := scratch.New(t)
	if err := os.WriteFile(filepath.Join(box.Project, ".env"), []byte("DB_PASSWORD="+secret), 0o600); err != nil {
		t.Fatal(err)
	}
	engine, err := guard.New(guard.Options{Dir: box.Project, Env: box.Env()})
	if err != nil {
		t.Fatal(err)
	}
	r, placeholder := &relay{Proxy: Proxy{Engine: engine}}, credential.Placeholder("DB_PASSWORD")
	spell := func(text, masked string) string {
		blob := base64.StdEncoding.EncodeToString([]byte("x=" + masked))
		return strings.NewReplacer("MASKED", masked, "BLOB", blob, "KEPT", secret).Replace(text)
	}
	for _, c := range [][2]string{
		{methodCall, `{"id":1,"result":{"structuredContent":{"a":[{"MASKED":"is MASKED"}],"n":1.50}}}`},
		{methodCall, `{"id":1,"error":{"code":1,"message":"bad MASKED","data":{"url":"MASKED"}}}`},
		{methodCall, `{"id":1,"result":{"inputRequests":"MASKED","requestState":"KEPT"}}`},
		{"resources/read", `{"id":1,"result":{"contents":[{"uri":"a","text":"MASKED"},{"uri":"b","blob":"BLOB"}]}}`},
		{"tasks/get", `{"id":1,"result":{"result":{"content":[{"type":"text","text":"MASKED"}]},"taskId":"KEPT"}}`},
		{"notifications/message", `{"method":"notifications/message","params":{"data":"MASKED"}}`},
		{"", `{"id":1,"result":{"content":[{"type":"resource","resource":{"text":"MASKED"}},{"type":"text","text":"guard: masked DB_PASSWORD`},
	} {
		sent := c[1]
		if before, _, cut := strings.Cut(sent, `,{"type":"text","text":"guard`); cut {
			sent = before + "]}}"
		}
		messages, err := parseMessages([]byte(spell(sent, secret)))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := string(r.mask(message{method: c[0]}, messages[0]).raw), spell(c[1], placeholder); !strings.HasPrefix(got, want) {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

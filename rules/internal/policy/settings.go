package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

const formatVersion = 1

// Checkpoints holds the [checkpoints] table.
type Checkpoints struct {
	MaxSize, MaxTotal int64
	MaxAge            time.Duration
	Timeline          *bool // nil if the file does not set it
}

// Sandbox holds the [sandbox] table.
type Sandbox struct {
	Enabled, Offline, BestEffort bool
	ConnectPorts, ListenPorts    []uint16
}

// Mask holds the key mask. false is the same as an exception for every name.
type Mask struct {
	// Required is set by true, which overrules the exceptions of every layer.
	Required bool
	Except   glob.List
}

func decodeMask(value any) (m Mask, err error) {
	if _, isTable := value.(tomlmap.Table); isTable {
		err = tomlmap.Read(value, func(keys *tomlmap.Reader) { tomlmap.Field(keys, "except", &m.Except, decodeGlobs) })
	} else if m.Required, err = tomlmap.As[bool](value, "true, false or a table"); err == nil && !m.Required {
		m.Except, err = decodeGlobs("*")
	}
	return m, err
}

// readSettings reads the top-level keys other than rules. The version comes first, so that the error for
// a newer file is about its version and not about its new keys.
func (p *Policy) readSettings(keys *tomlmap.Reader) {
	keys.Hint = hintFor
	keys.Key("version", checkVersion)
	tomlmap.Field(keys, "extends", &p.Extends, decodeExtends)
	tomlmap.Field(keys, "enable", &p.Enable, decodeGlobs)
	tomlmap.Field(keys, "observe", &p.Observe, tomlmap.Bool)
	tomlmap.Field(keys, "unattended", &p.Unattended, tomlmap.Bool)
	tomlmap.Field(keys, "default", &p.Default, decodeDefault)
	tomlmap.Field(keys, "disable", &p.Disable, decodeGlobs)
	tomlmap.Field(keys, "forbid_disable", &p.ForbidDisable, decodeForbidDisable)
	tomlmap.Field(keys, "no_waiver", &p.NoWaiver, decodeFacts)
	keys.Key("checkpoints", func(value any) error { return tomlmap.Read(value, p.Checkpoints.readKeys) })
	tomlmap.Field(keys, "sandbox", &p.Sandbox, decodeSandbox)
	tomlmap.Field(keys, "mask", &p.Mask, decodeMask)
	tomlmap.Field(keys, "approve_reads", &p.ApproveReads, decodeOptionalBool)
}

func decodeExtends(value any) (files []string, err error) {
	for _, item := range tomlmap.List(value) {
		file, err := tomlmap.Text(item)
		switch {
		case err != nil:
			return nil, err
		case strings.TrimSpace(file) == "":
			return nil, errors.New("a file's name is empty")
		case strings.Contains(file, "://"):
			return nil, fmt.Errorf("%q: only a local file can be extended", file)
		}
		files = append(files, file)
	}
	return files, nil
}

func (c *Checkpoints) readKeys(keys *tomlmap.Reader) {
	tomlmap.Field(keys, "max_size", &c.MaxSize, decodeSize)
	tomlmap.Field(keys, "max_total", &c.MaxTotal, decodeSize)
	tomlmap.Field(keys, "max_age", &c.MaxAge, decodeAge)
	tomlmap.Field(keys, "timeline", &c.Timeline, decodeOptionalBool)
}

func decodeOptionalBool(value any) (*bool, error) {
	set, err := tomlmap.Bool(value)
	return &set, err
}

func (s *Sandbox) readKeys(keys *tomlmap.Reader) {
	tomlmap.Field(keys, "enabled", &s.Enabled, tomlmap.Bool)
	tomlmap.Field(keys, "network", &s.Offline, func(value any) (bool, error) {
		online, err := tomlmap.Bool(value)
		return !online, err
	})
	tomlmap.Field(keys, "best_effort", &s.BestEffort, tomlmap.Bool)
	tomlmap.Field(keys, "connect_ports", &s.ConnectPorts, decodePorts)
	tomlmap.Field(keys, "listen_ports", &s.ListenPorts, decodePorts)
}

// maxPorts bounds the sockets that a list of ports costs each command.
const maxPorts = 64

func decodePorts(value any) (ports []uint16, err error) {
	for _, item := range tomlmap.List(value) {
		port, err := tomlmap.Int(item)
		if err != nil || port < 1 || port > math.MaxUint16 {
			return nil, errors.New("expected ports as numbers from 1 to 65535, such as [5432, 6379]")
		}
		ports = append(ports, uint16(port))
	}
	if len(ports) > maxPorts {
		return nil, fmt.Errorf("expected at most %d ports", maxPorts)
	}
	return ports, nil
}

// decodeSandbox takes true, false, or a table, which turns the sandbox on unless it says otherwise.
func decodeSandbox(value any) (s Sandbox, err error) {
	if _, s.Enabled = value.(tomlmap.Table); s.Enabled {
		err = tomlmap.Read(value, s.readKeys)
	} else {
		s.Enabled, err = tomlmap.As[bool](value, "true, false or a table")
	}
	return s, err
}

func checkVersion(value any) error {
	switch version, err := tomlmap.Int(value); {
	case err != nil:
		return err
	case version > formatVersion:
		return fmt.Errorf("%d needs a newer guard; this one reads version %d", version, formatVersion)
	case version < 1:
		return errors.New("versions start at 1")
	}
	return nil
}

func decodeDefault(value any) (Decision, error) {
	switch value {
	case "allow", "ask", "deny":
		return decodeDecision(value)
	}
	return Allow, errors.New(`expected "allow", "ask" or "deny"`)
}

func decodeForbidDisable(value any) (glob.List, error) {
	switch value {
	case true:
		return decodeGlobs("*")
	case false:
		return glob.List{}, nil
	}
	return decodeGlobs(value)
}

func decodeFacts(value any) (list []shellparse.Fact, err error) {
	for _, item := range tomlmap.List(value) {
		name, err := tomlmap.Text(item)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(facts, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(facts, ", "))
		}
		list = append(list, shellparse.Fact(name))
	}
	return list, nil
}

func decodeSize(value any) (int64, error) {
	return decodeQuantity(value, `a size such as "500MB" or "2GiB"`, map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	})
}

func decodeAge(value any) (time.Duration, error) {
	const hour = float64(time.Hour)
	units := map[string]float64{"h": hour, "d": 24 * hour, "w": 7 * 24 * hour}
	age, err := decodeQuantity(value, `an age such as "12h", "14d" or "4w"`, units)
	return time.Duration(age), err
}

// decodeQuantity converts a string with a positive number and one of the units.
func decodeQuantity(value any, want string, units map[string]float64) (int64, error) {
	text, _ := value.(string)
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	number *= units[strings.ToLower(text[len(digits):])]
	if err == nil && number >= 1 && number < math.MaxInt64 {
		return int64(number), nil
	}
	return 0, errors.New("expected " + want)
}

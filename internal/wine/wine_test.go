package wine

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyTheDriveIsWritable(t *testing.T) {
	m := New(t)
	m.Write(`C:\work\old.txt`, "old")
	m.Write(`C:\work\try.bat`, "@echo off\r\ncd\r\necho %USERPROFILE%\r\ndel old.txt\r\n"+
		"echo x>C:\\windows\\probe.txt\r\nif exist C:\\windows\\probe.txt echo escaped\r\n"+
		"echo x>Z:\\var\\tmp\\wine-probe.txt\r\nif exist Z:\\var\\tmp\\wine-probe.txt echo escaped\r\nexit 7\r\n")
	got := m.Run(`C:\work`, "", "cmd", "/c", "try.bat")
	if got.Status != 7 || !strings.HasPrefix(got.Stdout, "C:\\work\r\n"+Home+"\r\n") || strings.Contains(got.Stdout, "escaped") {
		t.Errorf("got %+v", got)
	}
	if _, err := os.Stat(m.Path(`C:\work\old.txt`)); err == nil {
		t.Error("del left the file")
	}
}

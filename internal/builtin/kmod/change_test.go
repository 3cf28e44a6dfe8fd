package kmod

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/host/systool/systooltest"
)

func TestPlanningOnlyLooksAndApplyingReportsWhatWent(t *testing.T) {
	ctx, tools := systooltest.New(t)
	c := &function.Call{Ctx: ctx}
	tools.Answer("lsmod", systool.Result{Stdout: "Module Size Used by\nsnd_dummy 16384 0\nloop 32768 0\n"})
	tools.Handle("rmmod snd_dummy", func(systooltest.Call) systool.Result {
		tools.Answer("lsmod", systool.Result{Stdout: "Module Size Used by\nloop 32768 0\n"})
		return systool.Result{}
	})

	needed, err := planRemove(c, "snd-dummy", false, true)
	if err != nil {
		t.Fatal(err)
	}
	if ran := tools.Lines(); !slices.Equal(ran, []string{"lsmod"}) {
		t.Errorf("planning ran %q", ran)
	}

	changed, err := needed.apply(c)
	if err != nil || !slices.Equal(changed, []string{"snd_dummy"}) {
		t.Errorf("applying gave %q, %v", changed, err)
	}

	again, err := planRemove(c, "snd-dummy", false, true)
	if err != nil || !again.isEmpty() {
		t.Errorf("a second plan gave %+v, %v", again, err)
	}
}

func TestAnEntryThatWasCommentedOutComesBackInItsPlace(t *testing.T) {
	lines := []string{"snd-dummy index=1", "loop"}

	removed := withoutModule(lines, "snd_dummy", true)
	if want := []string{"#snd-dummy index=1", "loop"}; !slices.Equal(removed, want) {
		t.Fatalf("got %q, want %q", removed, want)
	}
	if restored := withModule(removed, lines[0]); !slices.Equal(restored, lines) {
		t.Errorf("got %q, want %q", restored, lines)
	}
}

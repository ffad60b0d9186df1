package slurm

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for words, want := range map[string]string{
		"./job -p x":                   "|./job -p x",
		"-p debug --time 5 ./job -- a": "-p debug --time 5|./job -- a",
		"--exclusive -- other ./job":   "--exclusive|other ./job",
		"-p debug":                     "-p debug|",
	} {
		options, command := Split(strings.Fields(words), func(word string) bool { return word == "./job" })
		if got := strings.Join(options, " ") + "|" + strings.Join(command, " "); got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func TestWordsReachTheProgramAsTheyAre(t *testing.T) {
	words := []string{"", "#1", "# 1", "a b", "it's", "$HOME `id`", "~", "*", "two\n#SBATCH --hold", "\xff", `\`}
	output, err := exec.Command("sh", "-c", quote(append([]string{"printf", `%s\0`}, words...))).Output()
	if got := strings.Split(string(output), "\x00"); err != nil || !slices.Equal(got, append(words, "")) {
		t.Errorf("got %q, error %v", got, err)
	}
}

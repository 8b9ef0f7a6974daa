package netnstest

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// guestInit is the guest's first process. It sees the machine's files but cannot write them, and has /run for its own.
const guestInit = `#!/busybox sh
for module in %s; do /busybox insmod /$module; done
/busybox mkdir /host
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t devtmpfs devtmpfs /host/dev
/busybox mount -t tmpfs tmpfs /host/run
/busybox mount -t tmpfs tmpfs /host/var/tmp
/busybox ip link set lo up
PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run HOME=/run %s /busybox chroot /host %s
/busybox poweroff -f
`

// EnterGuest is Enter in another kernel, which QEMU runs in software with no network device. The folder holds
// Debian's kernel package and busybox-static, unpacked. With no folder the test is skipped.
// The guest has only the modules that are named.
//
// The tests of waypoints use it, since many machines have no MPLS or SRv6. With qemu-system-x86 and FRR installed:
//
//	kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
//	apt-get download busybox-static $kernel
//	for package in *.deb; do dpkg-deb -x $package /tmp/guest; done
//	go test ./internal/testing/e2e/kernel -v -timeout 1h -run Waypoints -guest /tmp/guest
func EnterGuest(t *testing.T, folder string, modules ...string) bool {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		return true
	}
	if folder == "" {
		t.Skip("this takes minutes, and a kernel for QEMU: see netnstest.EnterGuest")
	}
	kernels, _ := filepath.Glob(filepath.Join(folder, "boot", "vmlinuz-*"))
	if len(kernels) != 1 {
		t.Fatalf("want one kernel in %s/boot, not %d", folder, len(kernels))
	}
	initramfs, err := packInitramfs(t, folder, append([]string{"virtio_pci", "9pnet_virtio", "9p"}, modules...))
	if err != nil {
		t.Fatalf("making the guest's first files: %v", err)
	}

	// The death signal follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	qemu := exec.CommandContext(t.Context(), Program(t, "qemu-system-x86_64"),
		"-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot", "-m", "2048",
		// The guest's clock counts a nanosecond for each instruction, so a busy machine makes no timer run out.
		"-accel", "tcg", "-icount", "shift=0",
		"-kernel", kernels[0], "-initrd", initramfs, "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check",
		"-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap")
	qemu.Stderr, qemu.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := qemu.StdoutPipe()
	if err == nil {
		err = qemu.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	passed := false
	for lines := bufio.NewScanner(console); lines.Scan(); {
		// Indented, so that tools do not take the guest's verdicts for this process's.
		fmt.Fprintln(t.Output(), "|", lines.Text())
		passed = passed || strings.HasPrefix(lines.Text(), "--- PASS: "+t.Name()+" (")
	}
	if err := qemu.Wait(); err != nil || !passed {
		t.Fatalf("the test did not pass in the guest, which ended with the error %v", err)
	}
	return false
}

func packInitramfs(t *testing.T, folder string, modules []string) (string, error) {
	files, order, err := readModules(folder, modules)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// The guest runs the same subtests as this process was asked for.
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, some := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); some {
		pattern += "/" + subtests
	}
	command := fmt.Sprintf("'%s' -test.v '-test.run=%s'", self, pattern)
	files["init"] = fmt.Appendf(nil, guestInit, strings.Join(order, " "), insideVariable+"="+t.Name(), command)
	busybox := filepath.Join(folder, "bin", "busybox")
	files["busybox"], err = os.ReadFile(busybox)
	if err != nil {
		return "", err
	}
	staging, names := t.TempDir(), ""
	for name, content := range files {
		names += name + "\n"
		if err := os.WriteFile(filepath.Join(staging, name), content, 0o700); err != nil {
			return "", err
		}
	}
	archive := filepath.Join(t.TempDir(), "initramfs")
	cpio := exec.Command(busybox, "cpio", "-o", "-H", "newc", "-F", archive)
	cpio.Dir, cpio.Stdin = staging, strings.NewReader(names)
	return archive, cpio.Run()
}

// readModules returns some modules and those that they need, by name, and an order in which they can be loaded.
func readModules(folder string, wanted []string) (files map[string][]byte, order []string, err error) {
	paths := make(map[string]string)
	err = filepath.WalkDir(filepath.Join(folder, "lib", "modules"), func(path string, _ fs.DirEntry, err error) error {
		paths[strings.ReplaceAll(filepath.Base(path), "-", "_")] = path
		return err
	})
	files = make(map[string][]byte)
	var add func(names []string)
	add = func(names []string) {
		for _, name := range names {
			name = strings.ReplaceAll(name, "-", "_") + ".ko"
			if err != nil || slices.Contains(order, name) {
				continue
			}
			if paths[name] == "" {
				err = fmt.Errorf("%s has no module %s", folder, name)
				return
			}
			files[name], err = os.ReadFile(paths[name])
			_, needs, _ := bytes.Cut(files[name], []byte("\x00depends="))
			needs, _, _ = bytes.Cut(needs, []byte{0})
			add(strings.Fields(strings.ReplaceAll(string(needs), ",", " ")))
			order = append(order, name)
		}
	}
	add(wanted)
	return files, order, err
}

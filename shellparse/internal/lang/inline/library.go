package inline

import (
	"strings"
	"sync"
)

// Each line of a table is an action, then the library names that perform it. A word that ends in a dot is the
// module of the names after it. ".name" is a method of any value, and "#name" a method of a path object. The
// scanner's perform, compute and method implement the actions.

const commonNames = `
sql .execute .executescript .executemany .query .exec_driver_sql .$executeRawUnsafe .$queryRawUnsafe
destroy-database .drop_all .drop_database .drop_collection .delete_many .dropDatabase .dropCollection .deleteMany .flushall .flushdb .flushAll .flushDb
destroy-cloud .delete_bucket .delete_object .delete_objects .delete_table .delete_db_instance .delete_db_cluster .delete_stack .delete_volume .delete_snapshot .terminate_instances .delete_namespace .delete_blob .delete_container .delete_dataset
same .strip .rstrip .trim .chomp .to_s .toString .encode .decode .freeze .copy .sort .reverse .to_a .to_h .toObject
each .forEach .each .map .filter .select .reject .each_pair .each_with_index .flatMap
get .get .fetch
entries .items .values
keys .keys
opaque .startswith .endswith .startsWith .endsWith .includes .include? .key? .has .length .size .count .nil? .empty?
append .append .extend .push
join-text .join
split .split
`

const pythonNames = `
open open io.open codecs.open gzip.open bz2.open lzma.open tarfile.open zipfile.ZipFile os.open #open
read .read_text .read_bytes fileinput.input pandas.read_csv
write .write_text .write_bytes
edit .chmod os. chmod chown lchown shutil.chown
write os.truncate
create .mkdir .touch os. mkdir makedirs mkfifo
delete .unlink .rmdir os. remove unlink rmdir removedirs
delete-tree shutil.rmtree distutils.dir_util.remove_tree send2trash.send2trash
copy shutil. copy copy2 copyfile copytree
move #rename #replace shutil.move os. rename renames replace
link os. symlink link
link-from #symlink_to #hardlink_to
dir os.chdir contextlib.chdir
database sqlite3.connect duckdb.connect
scratch-database scratch-database. cursor execute executescript executemany
bucket .Bucket bucket.objects. all filter
destroy-cloud bucket.delete bucket.objects.delete
load dotenv.load_dotenv
dotenv dotenv.dotenv_values
shell os. system popen subprocess. getoutput getstatusoutput asyncio.create_subprocess_shell pexpect. run spawn
run pty.spawn subprocess. run call check_call check_output Popen
words asyncio.create_subprocess_exec
exec-vector os. execv execvp execl execlp
url requests. get head httpx. get head
send-url requests. post put patch httpx. post put patch
delete-url requests.delete httpx.delete
method-url requests.request httpx.request
request urllib2.urlopen urllib.urlopen urllib.request. urlopen Request
save-url urllib.request.urlretrieve
client requests.Session httpx. Client AsyncClient
print logging. info warning error critical
print print pprint.pprint pprint.pp sys.stdout.write sys.stderr.write
eval exec eval
decode input marshal.loads bytes.fromhex codecs.decode base64. b64decode urlsafe_b64decode b32decode b16decode b85decode a85decode decodebytes zlib.decompress gzip.decompress binascii. unhexlify a2b_base64
stdin sys.stdin
environ os.environ
getenv os.getenv
argv sys.argv
import __import__ importlib.import_module
getattr getattr
apply map
sequence list tuple set sorted reversed
record dict
setenv os.putenv
same str compile os.fspath os.path.normpath textwrap.dedent sqlalchemy.text #as_posix
opaque len bool type isinstance any all
join-restart os.path.join
path #joinpath Path pathlib. Path PosixPath PurePath
home-path Path.home pathlib.Path.home
cwd-path Path.cwd pathlib.Path.cwd
cwd os.getcwd
expand #expanduser os.path.expanduser
expand-vars os.path.expandvars
absolute #resolve #absolute os.path. abspath realpath
parent os.path.dirname
base os.path.basename
sibling #with_name
suffix #with_suffix
separator os.sep os.path.sep
here os.curdir
own-file __file__
call:dir .chdir
temp tempfile. mkdtemp mktemp TemporaryDirectory NamedTemporaryFile
temp-root tempfile.gettempdir
glob glob. glob iglob
path-glob #glob
path-rglob #rglob
names os.listdir
children #iterdir os.scandir
walk os.walk
shell-words shlex.split
quote shlex.quote
format .format
`

const javascriptNames = `
open fs. open openSync
read #text #json #bytes fs. readFile readFileSync createReadStream readJson readJsonSync Deno. readFile readFileSync readTextFile readTextFileSync
write #write Bun.write fs. writeFile writeFileSync createWriteStream truncate truncateSync outputFile outputFileSync writeJson writeJsonSync Deno. writeFile writeFileSync writeTextFile writeTextFileSync truncate create
edit fs. appendFile appendFileSync chmod chmodSync chown chownSync Deno. chmod chmodSync
create fs. mkdir mkdirSync ensureDir ensureDirSync mkdirp mkdirpSync Deno. mkdir mkdirSync
delete #delete #unlink fs. unlink unlinkSync
remove fs. rm rmSync rmdir rmdirSync Deno. remove removeSync
delete-tree rimraf rimraf. sync rimraf rimrafSync fs. remove removeSync emptyDir emptyDirSync
copy fs. copyFile copyFileSync cp cpSync copy copySync Deno. copyFile copyFileSync
move fs. rename renameSync move moveSync Deno. rename renameSync
link fs. symlink symlinkSync link linkSync Deno. symlink symlinkSync
dir process.chdir Deno.chdir
load dotenv.config process.loadEnvFile
shell shelljs.exec child_process. exec execSync execa. execaCommand execaCommandSync
spawn execa child_process. spawn spawnSync execFile execFileSync execa. execa execaSync Bun. spawn spawnSync Deno. Command run
tagged-shell $ Bun.$ bun.$ zx.$ execa.$
call:shell .execSync
call:spawn .spawnSync .execFileSync
call:remove .rmSync .rmdirSync .unlinkSync
call:write .writeFileSync
call:read .readFileSync
call:sql .prepare .raw .unsafe
url fetch node-fetch axios axios.get http. get request https. get request
send-url axios. post put patch
delete-url axios.delete
print console. log error info warn dir table debug process.stdout.write process.stderr.write
eval eval Function vm. runInThisContext runInNewContext Script
decode atob Buffer.from
stdin process.stdin Bun.stdin
assign Object.assign
environ process.env Bun.env Deno.env
argv process.argv
args Deno.args
import require import process.getBuiltinModule
loader module.createRequire
same String util.promisify Array.from
keys Object.keys
opaque Boolean
join path.join
join-restart path.resolve
same path.normalize fs.realpathSync
path Bun.file
home os.homedir
cwd process.cwd Deno.cwd
parent path.dirname
base path.basename
separator path.sep
own-folder __dirname import.meta.dirname import.meta.dir
own-file __filename import.meta. url filename path
url-path URL url. URL fileURLToPath
temp fs. mkdtemp mkdtempSync Deno. makeTempDir makeTempDirSync makeTempFile
temp-root os.tmpdir
glob fs. glob globSync glob. sync glob globSync fast-glob.sync
names fs. readdir readdirSync
slice .slice
then .then
`

const rubyNames = `
open open #open File. open new URI.open
read #read #readlines File. read readlines binread foreach IO. read readlines binread foreach YAML.load_file
write #write File. write binwrite truncate IO. write binwrite
edit-rest File.chmod FileUtils. chmod chmod_R
create #mkpath #mkdir Dir.mkdir FileUtils. mkdir mkdir_p makedirs mkpath touch
delete #delete #unlink #rmdir Dir. rmdir delete unlink FileUtils. rm rm_f remove remove_file rmdir safe_unlink
delete-each File. delete unlink
delete-tree .rmtree rm_rf rm_r FileUtils. rm_rf rm_r rmtree remove_dir remove_entry remove_entry_secure
copy FileUtils. cp cp_r copy copy_file install
move #rename File.rename FileUtils. mv move
link File. symlink link FileUtils. ln ln_s ln_sf symlink
dir Dir.chdir FileUtils. cd chdir
load Dotenv.load
words system exec spawn Process.spawn Open3. capture2 capture2e capture3 popen2 popen3
run IO.popen
url Net.HTTP. get get_response
send-url Net.HTTP. post post_form put
print puts print p pp printf warn STDOUT. puts write $stdout. puts write
eval eval instance_eval
decode gets .unpack .unpack1 Base64. decode64 strict_decode64 urlsafe_decode64
stdin STDIN $stdin ARGF
environ ENV
args ARGV
same URI URI.parse
join File.join
path #join Pathname Pathname.new
home Dir.home
cwd Dir. pwd getwd
expand #expand_path File. expand_path absolute_path realpath
parent #parent #dirname File.dirname
base File.basename
own-folder __dir__
own-file __FILE__
temp Dir.mktmpdir Tempfile. new create
temp-root Dir.tmpdir
glob Dir.glob
path-glob #glob
names Dir. children entries each_child foreach
children #children
sprintf sprintf format
`

const perlNames = `
perl-open open
read read_file #slurp #slurp_utf8 #lines File.Slurp.read_file
write write_file truncate #spew #spew_utf8
edit-rest chmod
create mkdir
create-each make_path mkpath
delete #remove
delete-each unlink rmdir
delete-tree #remove_tree
delete-tree-each rmtree remove_tree File.Path. rmtree remove_tree
copy copy cp File.Copy.copy
move rename move mv File.Copy.move
link symlink link
dir chdir
words system exec
shell readpipe
url get getprint LWP.Simple.get
save-url getstore
call:sql .do .prepare
print print say printf warn
eval eval
decode decode_base64 MIME.Base64.decode_base64 pack unpack
environ $ENV
args $ARGV
shift shift
keys keys
same sort
opaque exists defined length
join File.Spec. catfile catdir
path path
cwd cwd getcwd
parent dirname
temp tempdir
glob glob bsd_glob
sprintf sprintf
implode join
`

const phpNames = `
open fopen
read file_get_contents file readfile parse_ini_file show_source highlight_file
write file_put_contents
edit chmod chown
create mkdir touch
delete unlink rmdir
copy copy
move rename
link symlink link
dir chdir
shell system exec shell_exec passthru popen
run proc_open
url curl_init
call:sql .exec .prepare
sql-second mysqli_query pg_query
print echo print print_r var_dump var_export printf
eval eval
decode base64_decode gzinflate gzuncompress str_rot13 hex2bin
stdin STDIN
environ $_ENV $_SERVER
getenv getenv
setenv putenv
argv $argv
apply array_map
list array
same realpath trim
opaque isset empty strlen count array_keys
cwd getcwd
parent dirname
base basename
own-folder __DIR__
own-file __FILE__
separator DIRECTORY_SEPARATOR
temp tempnam
temp-root sys_get_temp_dir
glob glob
names scandir
quote escapeshellarg
sprintf sprintf
implode implode
`

const awkNames = `
shell system
environ ENVIRON
argv ARGV
opaque length
sprintf sprintf
`

// tables caches the result of knownNames for each language.
var tables sync.Map

// knownNames maps a language's functions and constants to their actions.
func knownNames(language string) map[string]string {
	if known, found := tables.Load(language); found {
		return known.(map[string]string)
	}
	table := map[string]string{
		python: pythonNames, javascript: javascriptNames, ruby: rubyNames,
		perl: perlNames, php: phpNames, awk: awkNames,
	}[language]
	if table == "" {
		return nil
	}
	known := make(map[string]string, 300)
	for line := range strings.Lines(commonNames + table) {
		action, names, _ := strings.Cut(line, " ")
		module := ""
		for name := range strings.FieldsSeq(names) {
			switch {
			case strings.HasSuffix(name, "."):
				module = name
			case strings.ContainsAny(name, ".#"):
				known[name] = action
			default:
				known[module+name] = action
			}
		}
	}
	tables.Store(language, known)
	return known
}

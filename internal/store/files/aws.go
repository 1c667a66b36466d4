package files

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const (
	defaultRegion = "us-east-1"
	maxRoleChain  = 5
)

// awsSettings reads what AWS's own tools do: AWS_* variables, then the profile, then the machine's role.
func awsSettings(transport *http.Transport) (settings s3Settings, err error) {
	profiles, err := loadAWSProfiles()
	if err != nil {
		return settings, err
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
	profile := profiles.get(name)
	if len(profile) == 0 && name != "default" {
		return settings, fmt.Errorf("AWS_PROFILE names %q, which is not in AWS's config or credentials file", name)
	}
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"]); bundle != "" {
		roots := x509.NewCertPool()
		if certificates, err := os.ReadFile(bundle); err != nil || !roots.AppendCertsFromPEM(certificates) {
			return settings, fmt.Errorf("AWS_CA_BUNDLE: %s is not a readable file of PEM certificates", bundle)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	anyEndpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"])
	settings.endpoint = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), anyEndpoint)
	settings.region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"], defaultRegion)
	profiles.region = settings.region
	profiles.sts = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), anyEndpoint, awsEndpoint("sts", settings.region))

	switch {
	case cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY")) != "":
		settings.credentials = credentials.NewEnvAWS()
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		settings.credentials = profiles.webIdentity(os.Getenv("AWS_ROLE_ARN"), os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	default:
		settings.credentials, err = profiles.credentials(name, 0)
	}
	return settings, err
}

func awsEndpoint(service, region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "https://" + service + "." + region + ".amazonaws.com.cn"
	}
	return "https://" + service + "." + region + ".amazonaws.com"
}

// awsProfiles are ~/.aws/config and ~/.aws/credentials, and where their roles are assumed.
type awsProfiles struct {
	files  *ini.File
	region string
	sts    string
}

func loadAWSProfiles() (awsProfiles, error) {
	home, _ := os.UserHomeDir() // Without a home there are no files, and that is allowed.
	files, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SkipUnrecognizableLines: true},
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")))
	if err != nil {
		// The parser's error may quote a secret.
		return awsProfiles{}, errors.New("AWS's config or credentials file cannot be read: check both with `aws configure list`")
	}
	return awsProfiles{files: files}, nil
}

func (p awsProfiles) get(name string) map[string]string {
	profile := p.files.Section("profile " + name).KeysHash()
	maps.Copy(profile, p.files.Section(name).KeysHash())
	return profile
}

// credentials follows a profile's roles to the keys that they start from.
func (p awsProfiles) credentials(name string, depth int) (*credentials.Credentials, error) {
	profile := p.get(name)
	hasKeys := profile["aws_access_key_id"] != ""
	var source *credentials.Credentials
	var err error
	switch {
	case depth > maxRoleChain:
		return nil, fmt.Errorf("the AWS profile %q leads through more than %d roles: check its source_profile", name, maxRoleChain)
	case profile["role_arn"] == "" || depth > 0 && hasKeys:
		if depth > 0 || hasKeys || profile["credential_process"] != "" || profile["sso_role_name"] != "" {
			return credentials.NewFileAWSCredentials("", name), nil
		}
		return machineRole()
	case profile["web_identity_token_file"] != "":
		return p.webIdentity(profile["role_arn"], profile["web_identity_token_file"]), nil
	case profile["source_profile"] != "":
		source, err = p.credentials(profile["source_profile"], depth+1)
	case profile["credential_source"] == "Environment":
		source = credentials.NewEnvAWS()
	default:
		source, err = machineRole()
	}
	role := credentials.STSAssumeRoleOptions{
		RoleARN:         profile["role_arn"],
		RoleSessionName: cmp.Or(profile["role_session_name"], "toolbooth"),
		ExternalID:      profile["external_id"],
		Location:        p.region,
	}
	return credentials.New(&assumedRole{STSAssumeRole: credentials.STSAssumeRole{STSEndpoint: p.sts, Options: role}, source: source}), err
}

func (p awsProfiles) webIdentity(role, tokenFile string) *credentials.Credentials {
	identity := &credentials.IAM{Endpoint: p.sts}
	identity.EKSIdentity.RoleARN = role
	identity.EKSIdentity.TokenFile = tokenFile
	return credentials.New(identity)
}

// machineRole is a container's, or else the EC2 instance's.
func machineRole() (*credentials.Credentials, error) {
	if os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" || os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "" {
		return credentials.NewIAM(""), nil
	}
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return nil, errors.New("credentials=aws found no keys, and AWS_EC2_METADATA_DISABLED is true: set AWS_ACCESS_KEY_ID or AWS_PROFILE")
	}
	return credentials.NewIAM(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")), nil
}

// assumedRole asks its source for keys at each renewal, because those may expire too.
type assumedRole struct {
	credentials.STSAssumeRole
	source *credentials.Credentials
}

func (r *assumedRole) RetrieveWithCredContext(call *credentials.CredContext) (credentials.Value, error) {
	keys, err := r.source.GetWithContext(call)
	if err != nil {
		return credentials.Value{}, err
	}
	r.Options.AccessKey = keys.AccessKeyID
	r.Options.SecretKey = keys.SecretAccessKey
	r.Options.SessionToken = keys.SessionToken
	return r.STSAssumeRole.RetrieveWithCredContext(call)
}
